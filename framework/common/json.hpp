#pragma once

#include "common/value.hpp"

#include <functional>
#include <string>
#include <string_view>

namespace hopscope {

// Lets a reader take the items of large lists one at a time. Each list under `key`, `depth` levels
// down, is replaced by its length.
struct JsonStream {
  std::string_view key;
  int depth = 0;
  std::function<void(Value)> item;
};

// Throws InputError. Text that has this much spare capacity is parsed without a copy.
constexpr size_t kJsonPaddingBytes = 64;
Value parse_json(std::string text, const JsonStream& stream = {});

// On one line. Invalid UTF-8 is replaced, and a number that is not finite becomes null.
std::string to_json(const Value& value);

}  // namespace hopscope
