#include "import/csv_roles.hpp"

#include "common/error.hpp"
#include "import/csv_numbers.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

namespace hopscope {
namespace {

using Role = Column::Role;

bool is_named(const Column& column, const Strings& any) {
  const Strings words = split(column.name, "_");
  return std::ranges::find_first_of(words, any) != words.end();
}

// The mean or the median tells how a path performs, and these of its outliers.
bool is_extreme(const Column& column) {
  return is_named(column, {"min", "minimum", "max", "maximum", "p90", "p95", "p99"});
}

// Whether a total would jump wherever the loop gets shorter.
bool loop_length_varies(const std::vector<Column>& columns, const std::vector<Strings>& cells) {
  for (size_t i = 0; i < columns.size(); ++i) {
    if (is_named(columns[i], {"iterations", "iters", "repetitions", "reps", "loops"}) &&
        std::ranges::count(cells[i], cells[i].front()) < std::ssize(cells[i]))
      return true;
  }
  return false;
}

// Repeats of a size then count together, by their middle figure.
bool numbers_trials(const Column& column, const Strings& cells) {
  return column.role == Role::coordinate &&
         has({"trial", "run", "rep", "repeat", "repetition", "iteration", "iter", "sample", "launch", "seed"},
             column.name.substr(0, column.name.find('_'))) &&
         std::ranges::all_of(cells, [](const std::string& cell) { return cell.empty() || to_number(cell); });
}

// A setting holds for a whole sweep. A row's number, the protocol in use or a ratio changes along
// it, and as a coordinate would leave no sweep to look for steps in.
bool breaks_up_sweeps(const Strings& cells, const Strings& axis, bool is_size) {
  constexpr size_t kLeastSweep = 3;
  std::map<std::string_view, std::set<std::string_view>> positions;
  for (size_t row = 0; row < cells.size(); ++row) positions[cells[row]].insert(axis[row]);
  const auto in_sweeps = std::ranges::count_if(
      cells, [&](const std::string& cell) { return positions[cell].size() >= kLeastSweep; });
  const size_t steps = std::set<std::string_view>(axis.begin(), axis.end()).size();
  size_t pairs = 0;
  for (const auto& [cell, places] : positions) pairs += places.size();
  const bool follows_size = is_size && positions.size() > 1 && pairs == steps;
  return steps >= kLeastSweep &&
         (follows_size || (2 * positions.size() > steps && 2 * in_sweeps < std::ssize(cells)));
}

bool is_decimal_size(const Column& column, const Strings& cells) {
  const auto is_decimal = [](const std::string& unit) { return has({"kb", "mb", "gb"}, lower(unit)); };
  return is_decimal(column.written_unit) || std::ranges::any_of(cells, [&](const std::string& cell) {
           return is_decimal(split_number(cell).second);
         });
}

// Makes a count of elements the table's size, if it has no other and an element's size is known.
std::string find_size(std::vector<Column>& columns, std::optional<double> element_bytes) {
  if (std::ranges::any_of(columns,
                          [](const Column& column) { return column.role == Role::size && column.unit; }))
    return "";
  for (Column& column : columns) {
    const Strings words = split(column.name + " " + lower(column.written_unit), "_ ");
    const auto names = [&](const Strings& any) {
      return std::ranges::find_first_of(words, any) != words.end();
    };
    if (column.role != Role::coordinate && column.role != Role::size) continue;
    const auto bytes = names({"doubles"}) ? 8.0 : names({"floats", "ints"}) ? 4.0 : element_bytes;
    if (!names({"doubles", "floats", "ints", "elements", "elems", "count", "n"})) continue;
    if (!bytes)
      return fmt::format(
          "'{}' is not taken for a size; if it counts elements, give theirs, as in --assume element=8B",
          column.title);
    column.role = Role::size;
    column.unit = Unit{"B", *bytes};
    column.written_unit.clear();
    break;
  }
  return "";
}

}  // namespace

Strings settle_roles(const std::string& where, std::vector<Column>& columns,
                     const std::vector<Strings>& cells, std::optional<double> element_bytes) {
  for (const Column& column : columns) {
    if (column.role == Role::figure && std::ranges::count(columns, column.title, &Column::title) > 1)
      refuse("{}: two columns are titled '{}'; name them apart, or put one table below the other", where,
             column.title);
  }
  Strings remarks;
  if (const std::string remark = find_size(columns, element_bytes); !remark.empty())
    remarks.push_back(remark);
  auto axis = std::ranges::find(columns, Role::size, &Column::role);
  if (axis == columns.end()) axis = std::ranges::find(columns, "ranks", &Column::name);
  const bool has_central_figure = std::ranges::any_of(columns, [](const Column& column) {
    return column.role == Role::figure && is_named(column, {"mean", "avg", "average", "median", "p50"});
  });
  const bool has_other_figure = std::ranges::count(columns, Role::figure, &Column::role) > 1;

  Strings set_aside;
  for (size_t i = 0; i < columns.size(); ++i) {
    Column& column = columns[i];
    const bool is_free = axis != columns.end() && &column != &*axis &&
                         (column.role == Role::coordinate || column.role == Role::size) &&
                         !has({"src", "dst", "host", "path", "buffers"}, column.name);
    const bool is_loop_total =
        column.role == Role::figure && is_named(column, {"total"}) && loop_length_varies(columns, cells);
    if (is_loop_total && !has_other_figure)
      refuse(
          "{}: '{}' may cover all iterations, whose number varies; give the time of one, under another title",
          where, column.title);
    if (is_loop_total || (column.role == Role::figure && has_central_figure && is_extreme(column)) ||
        numbers_trials(column, cells[i]) ||
        (is_free && breaks_up_sweeps(cells[i], cells[static_cast<size_t>(axis - columns.begin())],
                                     axis->role == Role::size))) {
      column.role = Role::detail;
      if (column.name.empty()) column.name = lower(column.written_unit);
      set_aside.push_back("'" + column.title + "'");
    }
    if (column.role == Role::size && is_decimal_size(column, cells[i]))
      remarks.push_back(fmt::format(
          "'{}' is read in powers of 1,000; write KiB, MiB or GiB for powers of 1,024", column.title));
  }
  if (!set_aside.empty()) remarks.push_back("kept as details, and not judged: " + join(set_aside));
  return remarks;
}

}  // namespace hopscope
