#include "import/csv_cells.hpp"

#include "common/units.hpp"

namespace hopscope {
namespace {

// Markdown's, by which people point at the figure that matters most.
std::string without_emphasis(std::string_view cell) {
  while (cell.size() > 2 && cell.front() == cell.back() && contains("*_`", cell.substr(0, 1)))
    cell = cell.substr(1, cell.size() - 2);
  return std::string(cell);
}

// Titles may hold single spaces if wider gaps part them. Otherwise each word is a cell, but for a unit.
Strings aligned_cells(std::string_view text) {
  text = trim(text.substr(text.starts_with("# ") ? 2 : 0));
  const bool wide_gaps = contains(text, "  ") && !to_number(split(text).front());
  Strings cells;
  for (size_t start = 0, end = 0; start < text.size();
       start = std::min(text.find_first_not_of(' ', end), text.size())) {
    const bool after_gap = start - end > 1;
    end = std::min(text.find(' ', start), text.size());
    const std::string word(text.substr(start, end - start));
    const bool is_unit = word.starts_with('(') || word.starts_with('[') || find_unit(word);
    const bool goes_on = wide_gaps && !to_number(word) ? !after_gap : is_unit;
    cells.empty() || !goes_on ? cells.emplace_back(word) : cells.back().append(" " + word);
  }
  return cells;
}

}  // namespace

Strings cells_of(std::string_view text, char separator) {
  if (separator == ' ') return aligned_cells(text);
  Strings cells{""};
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (quoted && text.substr(i, 2) == "\"\"") {
      cells.back() += text[i++];
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (text[i] == separator && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += text[i];
    }
  }
  for (std::string& cell : cells) cell = without_emphasis(trim(cell));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

}  // namespace hopscope
