#include "import/csv_numbers.hpp"

#include "common/text.hpp"

#include <cctype>

namespace hopscope {

std::pair<std::string, std::string> split_number(std::string_view cell) {
  const auto digit_at = [&](size_t i) {
    return i < cell.size() && std::isdigit(static_cast<unsigned char>(cell[i])) != 0;
  };
  size_t end = cell.starts_with('-') || cell.starts_with('+') ? 1 : 0;
  while (digit_at(end) || (end < cell.size() && contains(".,' ", cell.substr(end, 1)) && digit_at(end + 1)))
    ++end;
  if (end == 0 || !digit_at(end - 1)) return {"", std::string(cell)};
  if (end < cell.size() && (cell[end] == 'e' || cell[end] == 'E')) {
    size_t exponent = end + (cell.substr(end + 1, 1) == "-" || cell.substr(end + 1, 1) == "+" ? 2 : 1);
    while (digit_at(exponent)) end = ++exponent;
  }
  const size_t start = cell.starts_with('+') ? 1 : 0;
  const std::string_view rest = trim(cell.substr(end));
  const bool has_spread = rest.starts_with("\u00B1");  // the unit then follows that
  return {std::string(cell.substr(start, end - start)),
          has_spread ? split_number(trim(rest.substr(2, 100))).second : std::string(rest)};
}

std::optional<char> proven_decimal_mark(std::string_view number) {
  const size_t last = number.find_last_of(".,");
  if (last == std::string_view::npos) return std::nullopt;
  const char mark = number[last];
  const char other = mark == '.' ? ',' : '.';
  if (number.find(other) != std::string_view::npos) return mark;
  if (number.find(mark) != last) return other;
  // A thousands separator has three digits after it, and one to three before it, not starting with 0.
  const bool may_group = number.size() - last == 4 && last >= 1 && last <= 3 && number[0] != '0' &&
                         number.find_first_of("eE") == std::string_view::npos;
  return may_group ? std::nullopt : std::optional(mark);
}

std::optional<std::string> plain_number(std::string_view number, char decimal_mark) {
  const size_t point = std::min(number.find(decimal_mark), number.size());
  std::string plain;
  for (size_t i = 0; i < number.size(); ++i) {
    if (i == point) {
      plain += '.';
    } else if (!contains(".,' ", number.substr(i, 1))) {
      plain += number[i];
    } else if (i > point || (point - i) % 4 != 0) {
      return std::nullopt;
    }
  }
  return plain;
}

}  // namespace hopscope
