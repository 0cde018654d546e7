#include "config/entry.hpp"

#include "common/units.hpp"

#include <cctype>

namespace hopscope {
namespace {

std::string shown(const Entry& entry) {
  if (entry.kind != Entry::Kind::scalar) return entry.kind == Entry::Kind::list ? "a list" : "a table";
  return entry.scalar.as<std::string>() != nullptr ? '"' + entry.scalar.str() + '"' : entry.scalar.str();
}

[[noreturn]] void wrong_type(const Entry& entry, std::string_view wanted) {
  entry.fail(fmt::format("{} must be {}, not {}", entry.name, wanted, shown(entry)));
}

}  // namespace

const Entry* Entry::find(std::string_view key) const {
  const auto found = std::ranges::find(members(), key, &Entry::name);
  return found != children.end() ? &*found : nullptr;
}

const Entry& Entry::require(std::string_view key) const {
  const Entry* found = find(key);
  if (found == nullptr) fail(fmt::format("this {} lacks '{}'", name, key));
  return *found;
}

void Entry::allow_only(const Strings& keys, std::string_view what) const {
  for (const Entry& member : members()) {
    if (!has(keys, member.name))
      member.fail(fmt::format("unknown {} '{}'{}", what, member.name, suggest(member.name, keys)));
  }
}

const std::vector<Entry>& Entry::members() const {
  if (kind != Kind::table) wrong_type(*this, "a table");
  return children;
}

std::vector<const Entry*> Entry::items() const {
  if (kind != Kind::list) return {this};
  std::vector<const Entry*> out;
  out.reserve(children.size());
  for (const Entry& child : children) out.push_back(&child);
  return out;
}

const std::string& Entry::text() const {
  if (scalar.as<std::string>() == nullptr) wrong_type(*this, "text in quotes");
  return *scalar.as<std::string>();
}

Strings Entry::texts() const {
  Strings out;
  for (const Entry* item : items()) out.push_back(item->text());
  return out;
}

bool Entry::flag() const {
  if (scalar.as<bool>() == nullptr) wrong_type(*this, "true or false");
  return *scalar.as<bool>();
}

int64_t Entry::integer(int64_t min, int64_t max) const {
  const auto* number = scalar.as<int64_t>();
  if (number == nullptr || *number < min || *number > max)
    wrong_type(*this, fmt::format("a whole number from {} to {}", min, max));
  return *number;
}

double Entry::duration_s() const {
  if (scalar.as<std::string>() == nullptr) wrong_type(*this, "a time with its unit, such as \"60s\"");
  const double seconds = here([&] { return parse_quantity(text(), "s"); });
  if (seconds <= 0 || seconds > 1e7) wrong_type(*this, "above zero and at most 100 days");
  return seconds;
}

double Entry::fraction() const {
  const std::string written = scalar.str();
  const double value = written.ends_with('%')
                           ? to_number(trim(written.substr(0, written.size() - 1))).value_or(0) / 100
                           : scalar.number().value_or(0);
  if (!(value > 0 && value < 1)) wrong_type(*this, "a fraction between 0 and 1, such as 0.03 or \"3%\"");
  return value;
}

Path Entry::path_from(const Path& document) const {
  return std::filesystem::absolute(document).parent_path() / text();
}

void Entry::overlay(const Entry& member) {
  const auto found = std::ranges::find(children, member.name, &Entry::name);
  if (found == children.end()) {
    children.push_back(member);
  } else if (found->kind == Kind::table && member.kind == Kind::table) {
    for (const Entry& child : member.children) found->overlay(child);
  } else {
    *found = member;
  }
}

Object read_environment(const Entry& table) {
  Object out;
  for (const Entry& variable : table.members()) {
    const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    if (variable.name.empty() || !std::ranges::all_of(variable.name, fits))
      variable.fail(fmt::format("'{}' is not a variable's name", variable.name));
    out.set(variable.name,
            variable.scalar.as<int64_t>() != nullptr ? variable.scalar.str() : variable.text());
  }
  return out;
}

}  // namespace hopscope
