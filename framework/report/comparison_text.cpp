#include "report/comparison_text.hpp"

#include "common/statistics.hpp"
#include "common/units.hpp"

#include <fmt/format.h>

#include <cmath>

namespace hopscope {

std::vector<Strings> comparison_rows(const Comparison& comparison, size_t most) {
  constexpr std::array kNames{"slower", "faster", "inconclusive", "same"};
  const auto ratio = [](double change) { return human(std::exp(change), ""); };
  std::vector<Strings> rows{{"verdict", "point", "before", "after", "time ratio", "interval"}};
  for (size_t i = 0; i < std::min(most, comparison.points.size()); ++i) {
    const PointShift& point = comparison.points[i];
    const Measurement& m = *point.after;
    const std::string where =
        describe(m.at.without({"path", "link_class", m.at.text("buffers") == "reused" ? "buffers" : ""}));
    rows.push_back({kNames.at(static_cast<size_t>(point.shift)),
                    fmt::format("{}{}: {} {}", point.run->name,
                                point.run->source == Source::simulated  ? " (simulated)"
                                : point.run->source == Source::imported ? " (imported)"
                                                                        : "",
                                figure_name(m), where),
                    human(point.before->value, m.unit), human(m.value, m.unit),
                    point.is_ratio ? ratio(point.change) : "-",
                    point.is_ratio && point.half_interval
                        ? ratio(point.change - *point.half_interval) + " to " +
                              ratio(point.change + *point.half_interval)
                        : "-"});
  }
  return rows;
}

std::string comparison_summary(const Comparison& comparison) {
  std::string text = fmt::format("{} slower, {} faster, {} same, {} inconclusive.",
                                 comparison.count(Shift::slower), comparison.count(Shift::faster),
                                 comparison.count(Shift::same), comparison.count(Shift::inconclusive));
  if (const size_t gone = comparison.only_before.size(); gone > 0)
    text += fmt::format(" The later result lacks {}.", count_of(gone, "point"));
  std::vector<double> needed;
  for (const PointShift& point : comparison.points) {
    if (point.shift == Shift::inconclusive) needed.push_back(static_cast<double>(point.launches_needed));
  }
  if (needed.empty()) return text;
  if (std::ranges::none_of(comparison.points,
                           [](const PointShift& point) { return point.half_interval.has_value(); })) {
    return text + fmt::format(
                      " It takes at least 3 launches on each side to know their spread; launches = {:.0f} "
                      "usually does.",
                      needed.front());
  }
  return text +
         fmt::format(" About launches = {:.0f} on each side would settle half of the inconclusive ones.",
                     median(needed));
}

void print_comparison(const Console& console, const Comparison& comparison, bool all) {
  const size_t most = all ? SIZE_MAX : 12;
  console.line(
      comparison.differences.empty() ? "Nothing differs in the recorded conditions." : "What differed",
      Style::bold);
  for (size_t i = 0; i < std::min(most, comparison.differences.size()); ++i)
    console.paragraph("  ", comparison.differences[i]);
  console.line();
  const size_t changed = comparison.count(Shift::slower) + comparison.count(Shift::faster);
  const size_t shown = all ? SIZE_MAX : std::clamp<size_t>(changed, 8, 20);
  if (!comparison.points.empty()) console.table(comparison_rows(comparison, shown), 1, 2);
  if (comparison.points.size() > shown || comparison.differences.size() > most)
    console.line("  --all shows the rest", Style::dim);
  if (!comparison.only_before.empty())
    console.paragraph("Only before: ", join_some(comparison.only_before, all ? SIZE_MAX : 3));
  if (!comparison.only_after.empty())
    console.paragraph("Only after: ", join_some(comparison.only_after, all ? SIZE_MAX : 3));
  console.line();
  console.paragraph("", comparison_summary(comparison));
}

}  // namespace hopscope
