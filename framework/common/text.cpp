#include "common/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cctype>
#include <charconv>
#include <cmath>
#include <cstring>
#include <numeric>

namespace hopscope {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)});
      diagonal = row[j];
      row[j] = best;
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

std::string lower(std::string_view text) {
  std::string out(text);
  for (char& c : out) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return out;
}

Strings split(std::string_view text, std::string_view separators) {
  Strings parts;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of(separators, start), text.size());
    if (const auto part = trim(text.substr(start, end - start)); !part.empty()) parts.emplace_back(part);
    start = end + 1;
  }
  return parts;
}

std::string join(const Strings& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string join_some(const Strings& parts, size_t most) {
  if (parts.size() <= most) return join(parts);
  return fmt::format("{} and {} more", join({parts.begin(), parts.begin() + static_cast<ptrdiff_t>(most)}),
                     parts.size() - most);
}

std::string count_of(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", fmt::group_digits(count), noun,
                     count == 1             ? ""
                     : noun.ends_with("ch") ? "es"
                                            : "s");
}

std::optional<double> to_number(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number)) return std::nullopt;
  return number;
}

bool natural_less(const std::string& a, const std::string& b) { return strverscmp(a.c_str(), b.c_str()) < 0; }

std::string nearest(std::string_view wrong, const Strings& names) {
  if (names.empty()) return "";
  const std::string typed = lower(wrong.substr(0, 100));
  const auto distance = [&](const std::string& name) { return edit_distance(typed, lower(name)); };
  const std::string& best = *std::ranges::min_element(names, {}, distance);
  return distance(best) <= std::max<size_t>(typed.size() > 3 ? 2 : 1, typed.size() / 3) ? best : "";
}

std::string suggest(std::string_view wrong, const Strings& names) {
  if (names.empty()) return "";
  if (const std::string meant = nearest(wrong, names); !meant.empty())
    return fmt::format("; did you mean '{}'?", meant);
  return fmt::format("; choose from: {}", join_some(names, 20));
}

std::string printable(std::string_view text) {
  std::string out(text);
  for (size_t i = 0; i < out.size(); ++i) {
    const auto byte = static_cast<unsigned char>(out[i]);
    const bool c1_control =
        byte == 0xC2 && i + 1 < out.size() && static_cast<unsigned char>(out[i + 1]) < 0xA0;
    if (c1_control) out.replace(i, 2, " ");
    if (byte < 0x20 || byte == 0x7F) out[i] = ' ';
  }
  return out;
}

std::string shell_word(const std::string& text) {
  const auto safe = [](unsigned char c) {
    return std::isalnum(c) != 0 || contains("_-+=.,:/@%", std::string(1, static_cast<char>(c)));
  };
  if (!text.empty() && std::ranges::all_of(text, safe)) return text;
  std::string out = "'";
  for (const char c : text) out += c == '\'' ? "'\\''" : std::string(1, c);
  return out + "'";
}

}  // namespace hopscope
