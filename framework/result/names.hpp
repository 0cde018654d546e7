// How the result's enumerations are spelt.
#pragma once

#include "common/error.hpp"
#include "result/result.hpp"

#include <array>
#include <string_view>

namespace hopscope {

template <class... Names>
constexpr auto spelt(Names... names) {
  return std::array<std::string_view, sizeof...(names)>{names...};
}

constexpr auto names_of(Source /*tag*/) { return spelt("measured", "imported", "simulated"); }
constexpr auto names_of(Status /*tag*/) { return spelt("ok", "skipped", "failed", "timeout", "crashed"); }
constexpr auto names_of(Severity /*tag*/) { return spelt("info", "warning", "critical"); }
constexpr auto names_of(Confidence /*tag*/) { return spelt("possible", "likely", "confirmed"); }
constexpr auto names_of(Verdict /*tag*/) { return spelt("untested", "confirmed", "ruled_out"); }
constexpr auto names_of(Operation /*tag*/) {
  return spelt("other", "message", "collective", "memory_copy", "memory_access", "gpu_copy", "gpu_access");
}
constexpr auto names_of(Counting /*tag*/) { return spelt("payload", "read_plus_written"); }
constexpr auto names_of(Directions /*tag*/) { return spelt("one", "sum"); }
constexpr auto names_of(Statistic /*tag*/) { return spelt("median", "mean", "best", "unknown"); }
constexpr auto names_of(Ranks /*tag*/) { return spelt("none", "slowest", "mean", "root"); }
constexpr auto names_of(Stop /*tag*/) { return spelt("none", "precision", "budget"); }

template <class Enum>
std::string_view name_of(Enum value) {
  return names_of(value).at(static_cast<size_t>(value));
}

// The member `key` of `object` as an Enum; `fallback` if it is absent.
template <class Enum>
Enum choice_in(const Object& object, std::string_view key, Enum fallback = {}) {
  const Value* value = object.find(key);
  if (value == nullptr) return fallback;
  const auto names = names_of(Enum{});
  const auto found = std::ranges::find(names, object.text(key));
  if (found == names.end())
    refuse("'{}' is no valid {}{}", value->str(), key, suggest(value->str(), {names.begin(), names.end()}));
  return static_cast<Enum>(found - names.begin());
}

// A number from a plugin as an Enum. One that this version does not know counts as the first.
template <class Enum>
Enum choice_at(int64_t index) {
  return static_cast<Enum>(index >= 0 && static_cast<size_t>(index) < names_of(Enum{}).size() ? index : 0);
}

}  // namespace hopscope
