#include "report/console.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

namespace hopscope {
namespace {

size_t width_of(std::string_view text) {
  return static_cast<size_t>(
      std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0) != 0x80; }));
}

}  // namespace

Console::Console(FILE* out)
    : out_(out), colour_(isatty(fileno(out)) != 0 && std::getenv("NO_COLOR") == nullptr) {
  if (winsize size{}; ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
    columns_ = std::clamp<size_t>(size.ws_col, 60, 120);
}

std::string Console::styled(std::string_view text, Style style) const {
  constexpr std::array kCodes{"0", "1", "2", "1;31", "1;33", "1;32"};
  if (!colour_ || style == Style::plain) return printable(text);
  return fmt::format("\033[{}m{}\033[0m", kCodes.at(static_cast<size_t>(style)), printable(text));
}

void Console::line(std::string_view text, Style style) const {
  std::fputs((styled(text, style) + "\n").c_str(), out_);
}

void Console::paragraph(std::string_view label, std::string_view text, Style label_style) const {
  const size_t hang = std::min<size_t>(width_of(label), 12);
  std::string out = styled(label, label_style);
  size_t used = width_of(label);
  bool at_start = true;
  for (const std::string& word : split(printable(text), " ")) {
    if (!at_start && used + 1 + width_of(word) > columns_) {
      out.append("\n").append(hang, ' ');
      used = hang;
    } else if (!at_start) {
      out += ' ';
      ++used;
    }
    out += word;
    used += width_of(word);
    at_start = false;
  }
  std::fputs((out + "\n").c_str(), out_);
}

void Console::table(const std::vector<Strings>& rows, size_t headers, size_t left) const {
  std::vector<size_t> widths;
  for (const Strings& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], width_of(row[column]));
  }
  for (size_t index = 0; index < rows.size(); ++index) {
    std::string text;
    for (size_t column = 0; column < rows[index].size(); ++column) {
      const std::string& cell = rows[index][column];
      const std::string padding(widths[column] - width_of(cell), ' ');
      if (widths[column] > 0) text.append("  ").append(column < left ? cell + padding : padding + cell);
    }
    line(text.erase(text.find_last_not_of(' ') + 1), index < headers ? Style::dim : Style::plain);
  }
}

}  // namespace hopscope
