#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hopscope {

using Strings = std::vector<std::string>;

constexpr std::string_view kDigits = "0123456789";

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
inline bool has(const Strings& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}
inline void add_once(Strings& names, const std::string& name) {
  if (!has(names, name)) names.push_back(name);
}

// The trimmed parts between any of the separators, without empty ones.
Strings split(std::string_view text, std::string_view separators = " \t\r\n");
std::string join(const Strings& parts, std::string_view separator = ", ");
// "a, b, c and 12 more"
std::string join_some(const Strings& parts, size_t most);
// "1 link", "2 links"
std::string count_of(size_t count, std::string_view noun);

// The whole text as a finite number.
std::optional<double> to_number(std::string_view text);

// Orders "gpu2" before "gpu10".
bool natural_less(const std::string& a, const std::string& b);

// The name that `wrong` could be a slip for, or empty.
std::string nearest(std::string_view wrong, const Strings& names);
// "; did you mean 'x'?" if a name is close to the wrong one, else "; choose from: ...".
std::string suggest(std::string_view wrong, const Strings& names);

// Without control characters, so that it cannot steer a terminal.
std::string printable(std::string_view text);
// As one word for a POSIX shell.
std::string shell_word(const std::string& text);

}  // namespace hopscope
