// A small JSON-like value. Coordinates, parameters, facts and messages are all made of these, which
// keeps the JSON and TOML libraries out of every other header.
#pragma once

#include "common/text.hpp"

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace hopscope {

class Value;
struct Member;
using List = std::vector<Value>;

// Named values in the order they were set. The readers give an empty result for a name that is
// missing or of another type.
class Object {
 public:
  Object();
  Object(std::initializer_list<Member> members);
  explicit Object(std::vector<Member> members);
  Object(const Object&);
  Object(Object&&) noexcept;
  Object& operator=(const Object&);
  Object& operator=(Object&&) noexcept;
  ~Object();

  [[nodiscard]] const Value* find(std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const { return find(name) != nullptr; }
  [[nodiscard]] const std::string& text(std::string_view name) const;
  [[nodiscard]] std::optional<double> number(std::string_view name) const;
  [[nodiscard]] int64_t integer(std::string_view name, int64_t fallback = 0) const;
  [[nodiscard]] bool flag(std::string_view name) const;
  [[nodiscard]] const List& list(std::string_view name) const;
  [[nodiscard]] Strings strings(std::string_view name) const;
  [[nodiscard]] std::vector<double> numbers(std::string_view name) const;
  [[nodiscard]] const Object& object(std::string_view name) const;

  Object& set(std::string_view name, Value value);
  Object& merge(const Object& other);
  // Removes a member and returns its value, or null.
  Value take(std::string_view name);
  [[nodiscard]] Object without(std::initializer_list<std::string_view> names) const;
  [[nodiscard]] Object only(std::initializer_list<std::string_view> names) const;
  // Whether every member of `part` is here with the same value.
  [[nodiscard]] bool includes(const Object& part) const;
  // Equal for objects with the same members, in any order, apart from those left out.
  [[nodiscard]] std::string key(std::initializer_list<std::string_view> left_out = {}) const;

  [[nodiscard]] bool empty() const;
  [[nodiscard]] const Member* begin() const;
  [[nodiscard]] const Member* end() const;
  bool operator==(const Object& other) const;

 private:
  std::vector<Member> members_;
};

class Value {
 public:
  using Variant = std::variant<std::monostate, bool, int64_t, double, std::string, List, Object>;

  Value();
  Value(bool flag);
  Value(int64_t integer);
  template <std::integral T>
  Value(T integer) : Value(static_cast<int64_t>(integer)) {}
  Value(double number);
  Value(const char* text);
  Value(std::string_view text);
  Value(std::string text);
  Value(List list);
  Value(const Strings& list);
  Value(const std::vector<double>& list);
  Value(Object object);
  Value(const Value&);
  Value(Value&&) noexcept;
  Value& operator=(const Value&);
  Value& operator=(Value&&) noexcept;
  ~Value();

  template <class T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(&value_);
  }
  template <class T>
  [[nodiscard]] T* as() {
    return std::get_if<T>(&value_);
  }
  [[nodiscard]] const Variant& variant() const { return value_; }
  [[nodiscard]] bool is_null() const { return value_.index() == 0; }
  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] const Object& object() const;
  // For people: text without quotes, lists with commas.
  [[nodiscard]] std::string str() const;
  // Numbers compare by value, whether integer or real.
  bool operator==(const Value& other) const;

 private:
  Variant value_;
};

struct Member {
  std::string name;
  Value value;
};

}  // namespace hopscope
