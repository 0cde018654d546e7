#include "common/units.hpp"
#include "report/plots.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

namespace hopscope {
namespace {

constexpr size_t kMostCells = 100;
constexpr double kLeft = 70;
constexpr double kTop = 62;
constexpr double kSide = 450;

// Viridis: its lightness rises evenly, so it reads the same with any colour blindness.
std::string shade(double share) {
  constexpr std::array<std::array<double, 3>, 5> kStops{
      {{68, 1, 84}, {59, 82, 139}, {33, 145, 140}, {94, 201, 98}, {253, 231, 37}}};
  const size_t stop = std::min<size_t>(static_cast<size_t>(share * 4), 3);
  const auto channel = [&](size_t i) {
    return std::lround(
        std::lerp(kStops.at(stop).at(i), kStops.at(stop + 1).at(i), share * 4 - static_cast<double>(stop)));
  };
  return fmt::format("#{:02x}{:02x}{:02x}", channel(0), channel(1), channel(2));
}

// Names along one edge, at most about 16, and a gap between groups.
std::string edge(const Strings& names, bool across, double length, double other_length,
                 const std::function<std::string(const std::string&)>& group_of) {
  std::string svg;
  const double step = length / static_cast<double>(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    const double at = static_cast<double>(i) * step;
    const std::string name =
        escaped(names[i].substr(names[i].size() - std::min<size_t>(names[i].size(), 10)));
    if (i % (names.size() / 17 + 1) == 0) {
      svg += across ? fmt::format(R"svg(<text transform="translate({:.1f} {}) rotate(-50)">{}</text>)svg",
                                  kLeft + at + step / 2, kTop - 5, name)
                    : fmt::format(R"(<text x="{}" y="{:.1f}" text-anchor="end">{}</text>)", kLeft - 5,
                                  kTop + at + step / 2 + 4, name);
    }
    if (i == 0 || group_of(names[i]) == group_of(names[i - 1])) continue;
    svg += across
               ? fmt::format(R"(<path class="gap" d="M{:.1f} {}v{:.1f}"/>)", kLeft + at, kTop, other_length)
               : fmt::format(R"(<path class="gap" d="M{} {:.1f}h{:.1f}"/>)", kLeft, kTop + at, other_length);
  }
  return svg;
}

}  // namespace

std::string heat_map(const Matrix& matrix, const std::function<std::string(const std::string&)>& group_of,
                     const std::vector<Link>& marked) {
  Matrix ordered = matrix;
  for (Strings* names : {&ordered.sources, &ordered.destinations})
    std::ranges::stable_sort(*names, natural_less, group_of);
  const std::vector<Figures> grid = worst_by_block(ordered, kMostCells, kMostCells);
  const std::vector<double> values = values_of(matrix.cells);
  const Measurement& like = *matrix.cells.front();
  // The scale spans at least a factor of two, so that healthy scatter looks flat.
  double high = std::max(std::ranges::max(values), 1e-30);
  double low = std::max(std::ranges::min(values), high * 1e-9);
  like.higher_is_better ? low = std::min(low, high / 2) : high = std::max(high, low * 2);
  const double width = std::min(kSide / static_cast<double>(grid.front().size()), 90.0);
  const double height = std::min(kSide / static_cast<double>(grid.size()), 30.0);
  const double all_width = width * static_cast<double>(grid.front().size());
  const double all_height = height * static_cast<double>(grid.size());
  const std::set<Link> outlined(marked.begin(), marked.end());

  std::string svg = fmt::format(
      R"(<svg viewBox="0 0 560 {:.0f}" role="img"><text x="2" y="{}">from \ to</text><g shape-rendering="crispEdges">)",
      kTop + all_height + 4, kTop - 8);
  std::string above;
  for (size_t row = 0; row < grid.size(); ++row) {
    for (size_t column = 0; column < grid[row].size(); ++column) {
      const Measurement* m = grid[row][column];
      if (m == nullptr) continue;
      const double place =
          std::clamp(std::log(std::max(m->value, low) / low) / std::log(high / low), 0.0, 1.0);
      const double good = like.higher_is_better ? place : 1 - place;
      const double x = kLeft + width * static_cast<double>(column);
      const double y = kTop + height * static_cast<double>(row);
      const std::string box =
          fmt::format(R"(x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}")", x, y, width, height);
      svg += fmt::format(R"(<rect {} fill="{}"><title>{}: {}</title></rect>)", box, shade(good),
                         escaped(describe(m->at.only({"src", "dst", "link_class"}))),
                         escaped(human(m->value, m->unit)));
      if (outlined.contains({m->at.text("src"), m->at.text("dst")}))
        above += fmt::format(R"(<rect class="flag" {}/>)", box);
      if (width < 50) continue;
      above +=
          fmt::format(R"(<text class="cell" x="{:.1f}" y="{:.1f}" style="fill:{}">{}</text>)", x + width / 2,
                      y + height / 2 + 3, good > 0.55 ? "#000" : "#fff", escaped(human(m->value, m->unit)));
    }
  }
  svg += "</g>" + edge(ordered.destinations, true, all_width, all_height, group_of) +
         edge(ordered.sources, false, all_height, all_width, group_of) + above + "</svg>";
  return svg +
         fmt::format(
             R"svg(<div class="legend">{}<i style="width:9em;height:.8em;margin:0;background:linear-gradient(90deg,{},{},{})"></i>{}{}</div>)svg",
             escaped(human(like.higher_is_better ? low : high, like.unit)), shade(0), shade(0.5), shade(1),
             escaped(human(like.higher_is_better ? high : low, like.unit)),
             grid.size() < matrix.sources.size() ? "<span>each cell is the worst of a block of links</span>"
                                                 : "");
}

}  // namespace hopscope
