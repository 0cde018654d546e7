#include "import/matrix.hpp"

#include <fmt/format.h>

namespace hopscope {

size_t read_matrix(Paste& paste, size_t header, size_t labels, bool square, Run& run,
                   const MatrixCell& cell) {
  if (header >= paste.lines.size() || paste.lines[header].words.size() <= labels) return 0;
  Line& head = paste.lines[header];
  const size_t columns = head.words.size() - labels;
  for (size_t column = 0; column < columns; ++column) {
    if (head.words[labels + column] != std::to_string(column)) return 0;
  }
  head.claimed = true;
  size_t rows = 0;
  for (size_t i = header + 1; i < paste.lines.size() && paste.lines[i].words.front() == std::to_string(rows);
       ++i, ++rows) {
    Line& row = paste.lines[i];
    row.claimed = true;
    const bool cut = row.words.size() <= columns ||
                     (i + 1 == paste.lines.size() && rows > 0 && Paste::ends_short(row, paste.lines[i - 1]));
    if (cut || row.words.size() > columns + 1) {
      Paste::incomplete(run,
                        fmt::format("the row at line {} does not have {} whole values", row.number, columns));
      // Figures too wide for their column run together; later rows may still be good.
      continue;
    }
    const auto is_readable = [](const std::string& word) { return to_number(word) || word == "N/A"; };
    if (!std::ranges::all_of(row.words, is_readable))
      Paste::incomplete(run, fmt::format("the row at line {} has a value that is no number", row.number));
    for (size_t column = 0; column < columns; ++column)
      cell(static_cast<int64_t>(rows), static_cast<int64_t>(column), row.words[column + 1]);
  }
  if (rows < (square ? columns : 1))
    Paste::incomplete(
        run, fmt::format("the matrix at line {} stops after {}", head.number, count_of(rows, "row")));
  return columns;
}

}  // namespace hopscope
