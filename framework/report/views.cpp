#include "report/views.hpp"

#include <set>
#include <unordered_map>
#include <utility>

namespace hopscope {
namespace {

Strings distinct(const Figures& figures, std::string_view coordinate) {
  std::set<std::string_view> names;
  for (const Measurement* figure : figures) names.insert(figure->at.text(coordinate));
  Strings out(names.begin(), names.end());
  std::ranges::sort(out, natural_less);
  return out;
}

}  // namespace

Views views_of(const Run& run) {
  Views views;
  Figures rest;
  for (Figures& group : group_by(figures_of(run), {"src", "dst", "link_class"})) {
    Matrix matrix{distinct(group, "src"), distinct(group, "dst"), {}};
    if (group.size() > 2 && matrix.sources.size() > 1 && matrix.destinations.size() > 1 &&
        group.front()->at.text("path") != "local" && !has(matrix.sources, "host") &&
        !has(matrix.sources, "all")) {
      matrix.cells = std::move(group);
      views.matrices.push_back(std::move(matrix));
    } else {
      rest.insert(rest.end(), group.begin(), group.end());
    }
  }
  for (const std::string_view axis : {"bytes", "ranks", "threads", "pairs"}) {
    std::ranges::sort(rest);  // back into the run's order
    const Figures candidates = std::exchange(rest, {});
    // STREAM's arrays grow with the caches that the threads use.
    for (Figures& group :
         axis == "threads" ? group_by(candidates, {axis, "bytes"}) : group_by(candidates, {axis})) {
      const auto position = [&](const Measurement* figure) { return figure->at.number(axis).value_or(0); };
      std::ranges::stable_sort(group, {}, position);
      if (group.size() >= 3 && std::ranges::adjacent_find(group, {}, position) == group.end()) {
        views.curves.push_back({std::string(axis), std::move(group)});
      } else {
        rest.insert(rest.end(), group.begin(), group.end());
      }
    }
  }
  std::ranges::sort(rest);
  views.singles = std::move(rest);
  // The plainest kind of transfer comes first, since only a few matrices are shown.
  std::stable_partition(views.matrices.begin(), views.matrices.end(), [](const Matrix& matrix) {
    const Object& at = matrix.cells.front()->at;
    return at.text("traffic") != "two_way" && is_plain_copy(at);
  });
  // A plugin's own metrics are extras beside the built-in ones.
  std::stable_partition(views.curves.begin(), views.curves.end(),
                        [](const Curve& curve) { return is_built_in(curve.points.front()->metric); });
  return views;
}

std::vector<Figures> worst_by_block(const Matrix& matrix, size_t most_rows, size_t most_columns) {
  const auto blocks = [](const Strings& names, size_t most) {
    std::unordered_map<std::string_view, size_t> block_of;
    for (size_t i = 0; i < names.size(); ++i)
      block_of[names[i]] = i * std::min(most, names.size()) / names.size();
    return block_of;
  };
  const auto row_of = blocks(matrix.sources, most_rows);
  const auto column_of = blocks(matrix.destinations, most_columns);
  std::vector<Figures> grid(std::min(most_rows, matrix.sources.size()),
                            Figures(std::min(most_columns, matrix.destinations.size())));
  for (const Measurement* m : matrix.cells) {
    const Measurement*& shown = grid[row_of.at(m->at.text("src"))][column_of.at(m->at.text("dst"))];
    if (shown == nullptr || (m->value < shown->value) == m->higher_is_better) shown = m;
  }
  return grid;
}

Object common_coordinates(const Figures& figures) {
  Object shared;
  for (const Member& coordinate : figures.front()->at) {
    const auto agrees = [&](const Measurement* figure) {
      const Value* value = figure->at.find(coordinate.name);
      return value != nullptr && *value == coordinate.value;
    };
    if (std::ranges::all_of(figures, agrees)) shared.set(coordinate.name, coordinate.value);
  }
  return shared;
}

Strings label_of(const Measurement& figure, const Object& shared, std::string_view axis) {
  Strings label{figure_name(figure)};
  if (!shared.has("src") || !shared.has("dst")) label.push_back(describe(figure.at.only({"src", "dst"})));
  for (const Member& coordinate : figure.at) {
    if (shared.has(coordinate.name) || coordinate.name == axis || coordinate.name == "src" ||
        coordinate.name == "dst")
      continue;
    const bool speaks_for_itself =
        coordinate.name == "bytes" || coordinate.value.as<std::string>() != nullptr;
    if (coordinate.value != Value("unknown") && coordinate.value != Value(figure.test))
      label.push_back((speaks_for_itself ? "" : coordinate.name + "=") + coordinate_text(coordinate));
  }
  std::erase(label, "");
  return label;
}

Object matrix_coordinates(const Matrix& matrix) {
  return matrix.cells.front()->at.without({"src", "dst", "link_class"});
}

std::string unusual_conventions(const Conventions& conventions) {
  Strings parts;
  if (conventions.bytes == Counting::read_plus_written) parts.emplace_back("read plus written bytes");
  if (conventions.directions == Directions::sum) parts.emplace_back("both directions summed");
  if (conventions.statistic == Statistic::mean) parts.emplace_back("mean");
  if (conventions.statistic == Statistic::best) parts.emplace_back("best");
  if (conventions.ranks == Ranks::mean) parts.emplace_back("mean over ranks");
  return join(parts);
}

}  // namespace hopscope
