// A person's own measurements as CSV. The header names the columns and their units; columns that
// are no figure become coordinates.
#include "common/error.hpp"
#include "import/csv_numbers.hpp"
#include "import/csv_roles.hpp"
#include "import/csv_table.hpp"
#include "import/paste.hpp"

#include <cmath>
#include <utility>

namespace hopscope {
namespace {

using Role = Column::Role;
using Row = Table::Row;

bool is_missing(const std::string& cell) {
  return has({"", "-", "n/a", "na", "#n/a", "nan", "null"}, lower(cell));
}

class TableReader {
 public:
  TableReader(Paste& paste, Table table)
      : paste_(paste),
        header_(*table.header),
        separator_(table.separator),
        columns_(std::move(table.columns)),
        rows_(std::move(table.rows)) {}

  void read() {
    for (Row& row : rows_) {
      if (row.cells.size() == columns_.size() + 1 && split_number(row.cells.back()).first.empty() &&
          columns_.back().role == Role::figure &&
          !split_number(row.cells[columns_.size() - 1]).first.empty()) {
        paste_.note(*row.line, fmt::format("the remark '{}' was left out", row.cells.back()));
      } else if (row.cells.size() > columns_.size()) {
        refuse("{}: this row has {} cells and the header {}{}", paste_.where(*row.line), row.cells.size(),
               columns_.size(), separator_ == ',' ? "; numbers with commas need quotes" : "");
      }
      row.cells.resize(columns_.size());
      // A spreadsheet saves merged labels in their first row alone.
      for (size_t i = 0;
           &row != rows_.data() && i < columns_.size() &&
           (columns_[i].role == Role::coordinate || columns_[i].role == Role::test) && row.cells[i].empty();
           ++i)
        row.cells[i] = (&row - 1)->cells[i];
    }
    for (const std::string& remark : settle_roles(paste_.where(header_), columns_, cells_by_column(),
                                                  paste_.assumptions().number("element")))
      paste_.note(header_, remark);
    for (size_t i = 0; i < columns_.size(); ++i)
      marks_.push_back(is_numeric(i) ? proven_mark(i) : std::nullopt);

    Run& run = paste_.add_run("CSV", header_);
    for (const Row& row : rows_) read_row(run, row);
  }

 private:
  [[nodiscard]] std::vector<Strings> cells_by_column() const {
    std::vector<Strings> columns(columns_.size());
    for (const Row& row : rows_) {
      for (size_t i = 0; i < columns.size(); ++i) columns[i].push_back(row.cells[i]);
    }
    return columns;
  }

  [[nodiscard]] bool is_numeric(size_t i) const {
    return columns_[i].role == Role::figure || columns_[i].role == Role::size ||
           columns_[i].role == Role::count;
  }

  [[nodiscard]] std::optional<char> proven_mark(size_t column) const {
    std::optional<char> mark;
    for (const Row& row : rows_) {
      const auto proven = proven_decimal_mark(split_number(row.cells[column]).first);
      if (proven && mark && proven != mark)
        refuse("{}: '{}' has another decimal mark than the rows above it", paste_.where(*row.line),
               row.cells[column]);
      mark = proven ? proven : mark;
    }
    return mark;
  }

  // For a number such as 1,234, which proves nothing itself.
  [[nodiscard]] char decimal_mark(size_t column, const Row& row, const std::string& number,
                                  bool whole) const {
    if (marks_[column]) return *marks_[column];
    if (!has_mark(number)) return '.';
    if (whole) return contains(number, ",") ? '.' : ',';
    if (paste_.assumptions().has("decimal"))
      return paste_.assumptions().text("decimal") == "comma" ? ',' : '.';
    for (const auto& mark : marks_) {
      if (mark) return *mark;
    }
    // Where commas separate cells, decimals have points.
    if (separator_ != ';' && contains(number, ".")) return '.';
    refuse(
        "{}: '{}' could have decimals or thousands; say which with --assume decimal=point or --assume "
        "decimal=comma",
        paste_.where(*row.line), number);
  }

  // The plain number in a cell, and its unit.
  [[nodiscard]] std::pair<std::string, Unit> quantity(size_t index, const Row& row) const {
    const Column& column = columns_[index];
    const auto [number, suffix] = split_number(row.cells[index]);
    const auto unit = column.role == Role::count ? Unit{"", 1}
                      : suffix.empty()           ? column.unit
                                                 : find_unit(suffix);
    if (number.empty() || (!suffix.empty() && (!unit || column.role == Role::count))) {
      refuse("{}: '{}' under '{}' is not a number{}", paste_.where(*row.line), row.cells[index], column.title,
             number.empty() ? "" : " in a known unit");
    }
    if (!unit || (column.role == Role::size) != (unit->base == "B")) {
      const bool foreign =
          std::ranges::any_of(column.written_unit, [](unsigned char byte) { return byte > 127; });
      refuse("{}: the column '{}' has no unit that hopscope knows; write it as \"{}\"{}",
             paste_.where(header_), column.title,
             column.role == Role::size ? "size (KiB)\" or \"bytes" : "time (us)\" or \"bandwidth (GB/s)",
             foreign ? ", and save the file as UTF-8" : "");
    }
    const auto plain = plain_number(
        number, decimal_mark(index, row, number,
                             column.role != Role::figure &&
                                 (unit->factor == 1 || column.written_unit.empty()) && suffix.empty()));
    const double value = to_number(plain.value_or("")).value_or(-1) * unit->factor;
    if (value < 0 || value > 0x1p53 || !is_plausible(value))
      refuse("{}: '{}' under '{}' is no valid figure", paste_.where(*row.line), row.cells[index],
             column.title);
    return {*plain, *unit};
  }

  static Value coordinate(const std::string& name, const std::string& cell) {
    if (name == "path" || cell.starts_with("GPU")) return lower(cell);
    if (has({"src", "dst", "host"}, name)) return cell;

    if (const auto count = to_count(cell); count && std::to_string(*count) == cell) return *count;
    return has({"true", "false"}, lower(cell)) ? Value(lower(cell) == "true") : Value(cell);
  }

  static Operation operation_of(const std::string& test, const Object& at) {
    const auto names = [&](const char* stem) { return contains(test, stem); };
    if (std::ranges::any_of(std::array{"gather", "scatter", "reduce", "cast", "barrier", "alltoall"}, names))
      return Operation::collective;
    if (at.text("src").starts_with("gpu") || at.text("dst").starts_with("gpu")) return Operation::gpu_copy;
    return at.integer("ranks") > 2 && !at.has("src") ? Operation::collective : Operation::message;
  }

  void read_row(Run& run, const Row& row) {
    std::string test;
    Object at;
    Object details;
    for (size_t i = 0; i < columns_.size(); ++i) {
      const Column& column = columns_[i];
      const std::string& cell = row.cells[i];
      if (has({"total", "sum", "mean", "average"}, lower(cell)) && (i == 0 || is_numeric(i)) &&
          &row == &rows_.back())
        return paste_.note(*row.line, "a summary row was left out");
      if (is_missing(cell) && is_numeric(i) && column.role != Role::figure)
        return paste_.note(*row.line, fmt::format("a row without '{}' was left out", column.title));
      if (cell.empty()) continue;
      if (column.role == Role::test) test = lower(cell);
      if (column.role == Role::coordinate) at.set(column.name, coordinate(column.name, cell));
      if (column.role == Role::detail && !column.name.empty()) details.set(column.name, cell);
      if (column.role != Role::size && column.role != Role::count) continue;
      const auto [number, unit] = quantity(i, row);
      at.set(column.role == Role::count ? column.name
             : at.has("bytes")          ? column.name + "_bytes"
                                        : "bytes",
             std::llround(*to_number(number) * unit.factor));
    }
    const bool several = std::ranges::count(columns_, Role::figure, &Column::role) > 1;
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i].role != Role::figure) continue;
      if (is_missing(row.cells[i])) {
        paste_.note(*row.line, fmt::format("'{}' has no value", columns_[i].title));
        continue;
      }
      const auto [number, unit] = quantity(i, row);
      const std::string metric = unit.base == "s" ? "latency" : unit.base == "B/s" ? "bandwidth" : "rate";
      const std::string name = !test.empty() ? test : !columns_[i].name.empty() ? columns_[i].name : metric;
      Measurement figure =
          make_measurement(name, metric, *to_number(number) * unit.factor,
                           {.operation = operation_of(name, at), .statistic = Statistic::unknown}, at);
      if (several && !test.empty()) figure.at.set("column", columns_[i].name);
      figure.details = details;
      run.measurements.push_back(std::move(figure));
    }
  }

  Paste& paste_;
  const Line& header_;
  char separator_;
  std::vector<Column> columns_;
  std::vector<std::optional<char>> marks_;
  std::vector<Row> rows_;
};

}  // namespace

void import_csv(Paste& paste) {
  for (size_t i = 0; i < paste.lines.size(); ++i) {
    auto table = find_table(paste.lines, i);
    if (!table) continue;
    const size_t end = table->end;
    for (const Line* line : table->left_out)
      paste.note(*line, "a line that is no row of the table was left out");
    TableReader(paste, std::move(*table)).read();
    for (; i < end; ++i) paste.lines[i].claimed = true;
    --i;
  }
}

}  // namespace hopscope
