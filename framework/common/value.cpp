#include "common/value.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace hopscope {
namespace {

template <class T>
const T& or_empty(const Value* value) {
  static const T empty;
  const T* found = value != nullptr ? value->as<T>() : nullptr;
  return found != nullptr ? *found : empty;
}

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

}  // namespace

Object::Object() = default;
Object::Object(std::initializer_list<Member> members) : members_(members) {}
Object::Object(std::vector<Member> members) : members_(std::move(members)) {}
Object::Object(const Object&) = default;
Object::Object(Object&&) noexcept = default;
Object& Object::operator=(const Object&) = default;
Object& Object::operator=(Object&&) noexcept = default;
Object::~Object() = default;

bool Object::empty() const { return members_.empty(); }
const Member* Object::begin() const { return members_.data(); }
const Member* Object::end() const { return members_.data() + members_.size(); }

const Value* Object::find(std::string_view name) const {
  for (const Member& member : members_) {
    if (member.name == name) return &member.value;
  }
  return nullptr;
}

const std::string& Object::text(std::string_view name) const { return or_empty<std::string>(find(name)); }
const List& Object::list(std::string_view name) const { return or_empty<List>(find(name)); }
const Object& Object::object(std::string_view name) const { return or_empty<Object>(find(name)); }

std::optional<double> Object::number(std::string_view name) const {
  const Value* value = find(name);
  return value != nullptr ? value->number() : std::nullopt;
}

int64_t Object::integer(std::string_view name, int64_t fallback) const {
  const auto value = number(name);
  return value && std::abs(*value) < 9e18 ? static_cast<int64_t>(*value) : fallback;
}

bool Object::flag(std::string_view name) const {
  const Value* value = find(name);
  return value != nullptr && *value == Value(true);
}

Strings Object::strings(std::string_view name) const {
  Strings out;
  for (const Value& item : list(name)) out.push_back(item.str());
  return out;
}

std::vector<double> Object::numbers(std::string_view name) const {
  std::vector<double> out;
  for (const Value& item : list(name)) {
    if (const auto number = item.number()) out.push_back(*number);
  }
  return out;
}

Object& Object::set(std::string_view name, Value value) {
  const auto found = std::ranges::find(members_, name, &Member::name);
  if (found == members_.end()) {
    members_.push_back({std::string(name), std::move(value)});
  } else {
    found->value = std::move(value);
  }
  return *this;
}

Object& Object::merge(const Object& other) {
  for (const Member& member : other) set(member.name, member.value);
  return *this;
}

Value Object::take(std::string_view name) {
  const auto found = std::ranges::find(members_, name, &Member::name);
  if (found == members_.end()) return {};
  Value value = std::move(found->value);
  members_.erase(found);
  return value;
}

Object Object::without(std::initializer_list<std::string_view> names) const {
  Object out = *this;
  std::erase_if(out.members_, [&](const Member& member) { return is_one_of(member.name, names); });
  return out;
}

Object Object::only(std::initializer_list<std::string_view> names) const {
  Object out;
  for (const std::string_view name : names) {
    if (const Value* value = find(name)) out.set(name, *value);
  }
  return out;
}

bool Object::includes(const Object& part) const {
  return std::ranges::all_of(part, [&](const Member& member) {
    const Value* value = find(member.name);
    return value != nullptr && *value == member.value;
  });
}

std::string Object::key(std::initializer_list<std::string_view> left_out) const {
  std::vector<const Member*> kept;
  for (const Member& member : members_) {
    if (!is_one_of(member.name, left_out)) kept.push_back(&member);
  }
  std::ranges::sort(kept, {}, &Member::name);
  std::string out;
  for (const Member* member : kept)
    out.append(member->name).append(1, '=').append(member->value.str()).append(1, '\n');
  return out;
}

bool Object::operator==(const Object& other) const {
  return members_.size() == other.members_.size() && includes(other);
}

Value::Value() = default;
Value::Value(bool flag) : value_(flag) {}
Value::Value(int64_t integer) : value_(integer) {}
Value::Value(double number) : value_(number) {}
Value::Value(const char* text) : value_(std::string(text != nullptr ? text : "")) {}
Value::Value(std::string_view text) : value_(std::string(text)) {}
Value::Value(std::string text) : value_(std::move(text)) {}
Value::Value(List list) : value_(std::move(list)) {}
Value::Value(const Strings& list) : value_(List(list.begin(), list.end())) {}
Value::Value(const std::vector<double>& list) : value_(List(list.begin(), list.end())) {}
Value::Value(Object object) : value_(std::move(object)) {}
Value::Value(const Value&) = default;
Value::Value(Value&&) noexcept = default;
Value& Value::operator=(const Value&) = default;
Value& Value::operator=(Value&&) noexcept = default;
Value::~Value() = default;

std::optional<double> Value::number() const {
  if (const auto* integer = as<int64_t>()) return static_cast<double>(*integer);
  if (const auto* real = as<double>()) return *real;
  return std::nullopt;
}

const Object& Value::object() const { return or_empty<Object>(this); }

std::string Value::str() const {
  if (const auto* text = as<std::string>()) return *text;
  if (const auto* integer = as<int64_t>()) return std::to_string(*integer);
  if (const auto* real = as<double>()) return fmt::format("{}", *real);
  if (const auto* flag = as<bool>()) return *flag ? "true" : "false";
  Strings parts;
  for (const Value& item : or_empty<List>(this)) parts.push_back(item.str());
  for (const Member& member : object()) parts.push_back(member.name + "=" + member.value.str());
  return join(parts);
}

bool Value::operator==(const Value& other) const {
  return number() ? number() == other.number() : value_ == other.value_;
}

}  // namespace hopscope
