// Named values that own their text: coordinates, details and facts.
#pragma once

#include <hopscope/abi.h>

#include <concepts>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hopscope {

class Field {
 public:
  template <std::integral T>
  Field(std::string name, T number) : name_(std::move(name)) {
    value_.type = std::same_as<T, bool> ? HS_VALUE_BOOL : HS_VALUE_INTEGER;
    value_.integer = static_cast<int64_t>(number);
  }
  Field(std::string name, double number)
      : name_(std::move(name)), value_{HS_VALUE_REAL, 0, number, nullptr} {}
  Field(std::string name, std::string_view text)
      : name_(std::move(name)), text_(text), value_{HS_VALUE_TEXT, 0, 0, nullptr} {}

  // Valid while this field is neither changed nor moved.
  [[nodiscard]] hs_field view() const {
    hs_field field{name_.c_str(), value_};
    field.value.text = text_.c_str();
    return field;
  }

 private:
  std::string name_;
  std::string text_;
  hs_value value_{};
};

using Fields = std::vector<Field>;

inline Fields operator+(Fields left, const Fields& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

// Lends fields to the C interface. They must outlive the view.
class FieldsView {
 public:
  explicit FieldsView(const Fields& fields) {
    for (const Field& field : fields) views_.push_back(field.view());
  }
  [[nodiscard]] hs_fields get() const { return {views_.data(), views_.size()}; }

 private:
  std::vector<hs_field> views_;
};

}  // namespace hopscope
