#include "report/tables.hpp"

#include "common/statistics.hpp"
#include "common/units.hpp"
#include "report/views.hpp"

#include <fmt/format.h>

#include <map>

namespace hopscope {
namespace {

constexpr size_t kMostMatrices = 4;
constexpr size_t kMostNumberColumns = 10;
constexpr size_t kMostShadeColumns = 48;
constexpr size_t kMostSingleRows = 24;

// A "~" marks a figure that did not reach the precision asked for.
std::string cell(const Measurement& m) {
  const bool rough =
      m.stats && m.stats->samples > 1 && m.stats->launches.size() < 2 && m.stats->stop == Stop::budget;
  return (rough ? "~" : "") + human(m.value, m.unit);
}

std::string range_of(const Figures& figures) {
  const auto [least, most] = std::ranges::minmax(values_of(figures));
  return human(least, figures.front()->unit) + " to " + human(most, figures.front()->unit);
}

void print_caption(const Console& console, const Figures& figures, const Object& shared) {
  Strings parts{describe(shared)};
  std::map<std::string, Strings> tests_by_convention;
  for (const Measurement* figure : figures)
    add_once(tests_by_convention[unusual_conventions(figure->conventions)], figure->test);
  for (const auto& [convention, tests] : tests_by_convention) {
    if (!convention.empty())
      parts.push_back(tests_by_convention.size() == 1 ? convention
                                                      : fmt::format("{}: {}", join(tests), convention));
  }
  std::erase(parts, "");
  if (!parts.empty()) console.line("  " + join(parts, "; "), Style::dim);
}

// Numbers for a few endpoints. For many, one character for each block of links, by its worst.
void print_matrix(const Console& console, const Matrix& matrix) {
  const bool numbers = matrix.destinations.size() <= kMostNumberColumns;
  const std::vector<Figures> grid =
      worst_by_block(matrix, numbers ? SIZE_MAX : kMostShadeColumns / 2, kMostShadeColumns);
  const double typical = median(values_of(matrix.cells));
  const auto quality = [&](const Measurement* m) {
    return m->higher_is_better ? m->value / typical : typical / m->value;
  };
  std::vector<Strings> rows{
      numbers ? matrix.destinations
              : Strings{matrix.destinations.front() + " ... " + matrix.destinations.back()}};
  rows[0].insert(rows[0].begin(), "from \\ to");
  for (size_t index = 0; index < grid.size(); ++index) {
    Strings& row = rows.emplace_back(
        Strings{matrix.sources[(index * matrix.sources.size() + grid.size() - 1) / grid.size()]});
    if (!numbers) row.emplace_back();
    for (const Measurement* m : grid[index]) {
      if (numbers) row.push_back(m != nullptr ? cell(*m) : "-");
      if (!numbers) row.back() += m == nullptr ? ' ' : quality(m) > 0.75 ? '.' : quality(m) > 0.5 ? 'o' : '#';
    }
  }
  console.table(rows, 1, numbers ? 1 : 2);
  if (!numbers)
    console.line("  against the median: . within a quarter, o up to twice as slow, # slower still",
                 Style::dim);
}

void print_matrices(const Console& console, const std::vector<Matrix>& matrices, bool all) {
  for (size_t i = 0; i < matrices.size(); ++i) {
    const Measurement& first = *matrices[i].cells.front();
    const std::string conventions = unusual_conventions(first.conventions);
    console.paragraph(
        "  ", fmt::format("{} {} ({}{}): {}", first.test, first.metric,
                          describe(matrix_coordinates(matrices[i]).without({"path"})),
                          conventions.empty() ? "" : "; " + conventions, range_of(matrices[i].cells)));
    if (all || i < kMostMatrices) print_matrix(console, matrices[i]);
  }
}

void print_curves(const Console& console, const std::vector<const Curve*>& curves, const Object& shared) {
  const std::string& axis = curves.front()->axis;
  std::vector<Strings> labels;
  std::map<double, Strings> rows_at;
  size_t headers = 0;
  for (const Curve* curve : curves) {
    labels.push_back(label_of(*curve->points.front(),
                              Object(shared).merge(axis == "threads" ? Object{{"bytes", 0}} : Object{}),
                              axis));
    headers = std::max(headers, labels.back().size());
    for (const Measurement* m : curve->points) {
      Strings& row = rows_at[m->at.number(axis).value_or(0)];
      row.resize(curves.size() + 1);
      row[0] = coordinate_text({axis, m->at.number(axis).value_or(0)});
      row[labels.size()] = cell(*m);
    }
  }
  std::vector<Strings> rows(headers, Strings(curves.size() + 1));
  rows.back()[0] = axis == "bytes" ? "size" : axis;
  for (size_t column = 0; column < labels.size(); ++column) {
    for (size_t line = 0; line < labels[column].size(); ++line) rows[line][column + 1] = labels[column][line];
  }
  for (auto& [position, row] : rows_at) rows.push_back(std::move(row));
  console.table(rows, headers, 0);
}

void print_all_curves(const Console& console, const std::vector<Curve>& curves, bool all) {
  const size_t per_table = console.columns() / 14;
  const size_t shown = all ? curves.size() : std::min(curves.size(), 3 * per_table);
  for (size_t first = 0, end = 0; first < shown; first = end) {
    std::vector<const Curve*> table;
    Figures figures;
    for (end = first;
         end < shown && table.size() < per_table && curves[end].axis == curves[first].axis &&
         is_built_in(curves[end].points.front()->metric) == is_built_in(curves[first].points.front()->metric);
         ++end) {
      table.push_back(&curves[end]);
      figures.insert(figures.end(), curves[end].points.begin(), curves[end].points.end());
    }
    const Object shared = common_coordinates(figures);
    print_caption(console, figures, shared);
    print_curves(console, table, shared);
  }
  if (shown < curves.size())
    console.line(
        fmt::format("  {} not shown; --all shows everything", count_of(curves.size() - shown, "more curve")),
        Style::dim);
}

std::string interval(const Measurement& m) {
  if (!m.stats || m.stats->samples < 2 || m.value == 0) return "";
  const double half = std::abs((m.stats->ci_high - m.stats->ci_low) / 2 / m.value);
  return fmt::format(
      "±{:.1f}%{}", 100 * half,
      m.stats->launches.size() > 1 ? fmt::format(" across {} launches", m.stats->launches.size()) : "");
}

void print_singles(const Console& console, const Figures& singles, bool all) {
  if (singles.empty()) return;
  const Object shared = common_coordinates(singles);
  print_caption(console, singles, shared);
  std::vector<Strings> rows;
  const auto add_row = [&](const Measurement& m, const Object& hidden, const std::string& value,
                           const std::string& remark) {
    const Strings label = label_of(m, hidden);
    rows.push_back({label.front(), join({label.begin() + 1, label.end()}), value, remark});
  };
  // In a long list, figures that differ only in their host or GPU take one row.
  const auto any_number = [](const std::string& end) { return end.starts_with("gpu") ? "gpu*" : end; };
  const bool summarise = !all && singles.size() > kMostSingleRows;
  for (const Figures& alike :
       summarise ? group_by(singles, {"host", "src", "dst", "numa"}) : std::vector<Figures>{singles}) {
    std::map<Link, Figures> by_ends;
    for (const Measurement* m : alike)
      by_ends[summarise ? Link{any_number(m->at.text("src")), any_number(m->at.text("dst"))} : Link{}]
          .push_back(m);
    for (const auto& [ends, figures] : by_ends) {
      if (!summarise || figures.size() == 1) {
        for (const Measurement* m : figures) add_row(*m, shared, cell(*m), interval(*m));
        continue;
      }
      Measurement like = *figures.front();
      like.at = common_coordinates(figures);
      if (!ends[0].empty()) like.at.set("src", ends[0]).set("dst", ends[1]);
      add_row(like, shared, human(median(values_of(figures)), like.unit),
              fmt::format("median of {}, from {}", figures.size(), range_of(figures)));
    }
  }
  console.table(rows, 0, 2);
}

}  // namespace

void print_figures(const Console& console, const Run& run, bool all) {
  const Views views = views_of(run);
  print_matrices(console, views.matrices, all);
  print_all_curves(console, views.curves, all);
  print_singles(console, views.singles, all);
}

void print_topology(const Console& console, const Run& run) {
  Strings names;
  std::map<Link, std::string> classes;
  for (const Object* link : facts_of(run, "link")) {
    if (!link->has("link_class")) continue;
    add_once(names, link->text("src"));
    classes[{link->text("src"), link->text("dst")}] = link->text("link_class");
  }
  if (names.empty()) return;
  std::vector<Strings> rows{{""}};
  for (const std::string& src : names) {
    rows.front().push_back(src);
    Strings row{src};
    for (const std::string& dst : names) row.push_back(src == dst ? "-" : classes[{src, dst}]);
    rows.push_back(row);
  }
  console.table(rows, 1, 1);
}

}  // namespace hopscope
