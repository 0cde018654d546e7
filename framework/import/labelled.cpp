// A program's own printf lines, such as "size (B): 8, time (s): 0.000001". They are rewritten as a
// table for the CSV importer.
#include "import/csv_columns.hpp"
#include "import/csv_numbers.hpp"
#include "import/paste.hpp"

namespace hopscope {
namespace {

struct Labelled {
  Strings labels;
  Strings values;
};

// Empty unless the whole line is "label: number" or "label = number", parted by commas or semicolons.
Labelled labelled(const Line& line) {
  Labelled out;
  if (line.claimed || line.spaced.find_first_of(":=") == std::string::npos) return out;
  for (const std::string& part : split(line.spaced, ",;")) {
    const Strings sides = split(part, ":=");
    if (sides.size() != 2 || split_number(sides[1]).first.empty()) return {};
    out.labels.push_back(sides[0]);
    out.values.push_back(sides[1]);
  }
  return out;
}

bool is_sweep(const Strings& labels) {
  const auto has_role = [&](Column::Role role) {
    return std::ranges::any_of(labels,
                               [&](const std::string& label) { return read_column(label).role == role; });
  };
  return has_role(Column::Role::size) && has_role(Column::Role::figure);
}

}  // namespace

void tabulate_labelled(Paste& paste) {
  constexpr size_t kLeastRows = 3;
  std::vector<Line> lines;
  for (size_t first = 0, end = 0; first < paste.lines.size(); first = end) {
    const Labelled head = labelled(paste.lines[first]);
    for (end = first + 1; end < paste.lines.size() && !head.labels.empty() &&
                          labelled(paste.lines[end]).labels == head.labels;)
      ++end;
    const bool is_table = end - first >= kLeastRows && is_sweep(head.labels);
    if (is_table) lines.push_back(make_line(paste.lines[first].number, join(head.labels, "\t")));
    for (size_t i = first; i < end; ++i) {
      Line& line = paste.lines[i];
      lines.push_back(is_table ? make_line(line.number, join(labelled(line).values, "\t")) : std::move(line));
    }
  }
  paste.lines = std::move(lines);
}

}  // namespace hopscope
