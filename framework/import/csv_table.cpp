#include "import/csv_table.hpp"

#include "import/csv_cells.hpp"
#include "import/csv_numbers.hpp"

#include <utility>

namespace hopscope {
namespace {

using Role = Column::Role;
using Row = Table::Row;

constexpr size_t kMostColumns = 64;
constexpr size_t kMostLinesInRow = 20;
constexpr size_t kMostOddLines = 5;
constexpr size_t kMostRowsWithoutFigure = 50;

bool is_blank(const Strings& cells) {
  return std::ranges::all_of(cells, [](const std::string& cell) {
    return cell.find_first_not_of("-:+= ") == std::string::npos;
  });  // also a rule
}

bool precedes_numbers(const std::vector<Line>& lines, size_t index) {
  const auto is_number = [](const std::string& word) { return to_number(word).has_value(); };
  return index + 2 < lines.size() && std::ranges::none_of(lines[index].words, is_number) &&
         std::ranges::any_of(lines[index + 2].words, is_number);
}

class Finder {
 public:
  Finder(const std::vector<Line>& lines, size_t header, char separator)
      : lines_(lines), header_(lines[header]), separator_(separator) {
    const Strings titles = cells_of(header_.text, separator);
    if (titles.size() < 2 || titles.size() > kMostColumns) return;
    for (const std::string& title : titles) columns_.push_back(read_column(title));
    if (!has_role(Role::figure) ||
        std::ranges::any_of(titles, [](const std::string& title) { return to_number(title).has_value(); }))
      return;
    read_rows(header + 1, titles);
    const auto has_its_unit = [](const Column& column) {
      return column.unit || (column.role != Role::figure && column.role != Role::size);
    };
    // Any text has spaces, so they make a table only with several rows, units and a size or a count.
    if (separator == ' ') {
      is_table_ &= rows_.size() > 1 && std::ranges::all_of(columns_, has_its_unit) &&
                   (has_role(Role::size) || has_role(Role::count));
    }
  }

  std::optional<Table> take() {
    if (!is_table_) return std::nullopt;
    return Table{&header_, separator_, std::move(columns_), std::move(rows_), std::move(left_out_), end_};
  }

 private:
  // Prose has commas too, so a table needs a number under the name of a figure.
  [[nodiscard]] bool has_figure(const Strings& cells) const {
    for (size_t i = 0; i < std::min(columns_.size(), cells.size()); ++i) {
      if (columns_[i].role == Role::figure && !split_number(cells[i]).first.empty() &&
          split(columns_[i].name, "_").size() <= 5)
        return true;
    }
    return false;
  }

  // The cells of the row at `index`, which moves on if a quoted cell has line breaks in it.
  Strings cells_at(size_t& index) const {
    std::string text = lines_[index].text;
    for (size_t last = index; last < std::min(lines_.size(), index + kMostLinesInRow); ++last) {
      if (last > index) text += " " + lines_[last].text;
      if (std::ranges::count(text, '"') % 2 != 0) continue;
      index = last;
      return cells_of(text, separator_);
    }
    return cells_of(lines_[index].text, separator_);
  }

  // After the header has come again: whether it heads another table, or just another page of this one.
  [[nodiscard]] bool starts_over(size_t index) const {
    while (index < lines_.size() && is_blank(cells_of(lines_[index].text, separator_))) ++index;
    if (index == lines_.size()) return false;
    const Strings cells = cells_at(index);
    constexpr size_t kMostLookedAt = 64;
    return std::any_of(
        rows_.begin(), rows_.begin() + static_cast<ptrdiff_t>(std::min(rows_.size(), kMostLookedAt)),
        [&](const Row& row) {
          for (size_t i = 0; i < std::min({columns_.size(), cells.size(), row.cells.size()}); ++i) {
            if (columns_[i].role != Role::figure && columns_[i].role != Role::detail &&
                cells[i] != row.cells[i])
              return false;
          }
          return true;
        });
  }

  // A few odd lines do not end a table if a full row follows them.
  void read_rows(size_t first, const Strings& titles) {
    std::vector<const Line*> odd;
    end_ = first;
    for (size_t i = first; i < lines_.size() && !lines_[i].claimed && odd.size() <= kMostOddLines &&
                           (is_table_ || i - first < kMostRowsWithoutFigure);
         ++i) {
      const Line& line = lines_[i];
      Strings cells = cells_at(i);
      if (cells == titles && starts_over(i + 1)) return;
      if (is_blank(cells) || cells == titles || (line.text.starts_with('#') && !rows_.empty())) continue;
      const bool has_number = std::ranges::any_of(
          cells, [](const std::string& cell) { return !split_number(cell).first.empty(); });
      const bool is_row =
          odd.empty() && separator_ != ' '
              ? has_number && (cells.size() > 1 || contains(line.text, std::string(1, separator_)))
              : cells.size() == titles.size() && has_figure(cells);
      if (!is_row) {
        const auto is_title = [](const std::string& cell) { return read_column(cell).role == Role::figure; };
        if (!is_table_ || (cells.size() > 1 && std::ranges::any_of(cells, is_title)))
          return;  // another table's header
        odd.push_back(&line);
        continue;
      }
      std::ranges::move(std::exchange(odd, {}), std::back_inserter(left_out_));
      is_table_ |= has_figure(cells);
      rows_.push_back({&line, std::move(cells)});
      end_ = i + 1;
    }
  }

  [[nodiscard]] bool has_role(Role role) const {
    return std::ranges::count(columns_, role, &Column::role) > 0;
  }

  const std::vector<Line>& lines_;
  const Line& header_;
  char separator_;
  std::vector<Column> columns_;
  std::vector<Row> rows_;
  std::vector<const Line*> left_out_;
  bool is_table_ = false;
  size_t end_ = 0;
};

}  // namespace

std::optional<Table> find_table(const std::vector<Line>& lines, size_t header) {
  for (const char separator : {';', '\t', '|', ',', ' '}) {
    if (lines[header].claimed || lines[header].text.find(separator) == std::string::npos) continue;
    if (separator == ' ' && !precedes_numbers(lines, header)) continue;
    if (auto table = Finder(lines, header, separator).take()) return table;
  }
  return std::nullopt;
}

}  // namespace hopscope
