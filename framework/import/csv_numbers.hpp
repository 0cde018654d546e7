// Numbers as spreadsheets of any locale write them: "1,234.5", "1.234,5", "1 234,5".
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hopscope {

// A cell as its number and whatever follows, such as a unit. The number is empty if there is none.
std::pair<std::string, std::string> split_number(std::string_view cell);

// The decimal mark, '.' or ',', if this number proves which it is. "1,234" does not.
std::optional<char> proven_decimal_mark(std::string_view number);
// Whether it holds a mark, and so depends on which is the decimal one.
inline bool has_mark(std::string_view number) { return number.find_first_of(".,") != std::string_view::npos; }

// With a point and no separators; nothing if the separators do not stand between thousands.
std::optional<std::string> plain_number(std::string_view number, char decimal_mark);

}  // namespace hopscope
