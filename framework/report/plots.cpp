#include "report/plots.hpp"

#include "common/units.hpp"

#include <fmt/format.h>

#include <cmath>

namespace hopscope {
namespace {

// Okabe and Ito's palette, which people with any common colour blindness can tell apart.
constexpr std::array kColours{"#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"};

const char* colour(size_t index) { return kColours.at(index % kColours.size()); }

std::string hover(const Measurement& m) {
  const std::string interval =
      !m.stats || m.stats->samples < 2
          ? ""
          : fmt::format(" ({} to {}, {})", human(m.stats->ci_low, m.unit), human(m.stats->ci_high, m.unit),
                        m.stats->launches.size() > 1 ? "across launches" : "within a launch");
  return fmt::format("<title>{}</title>", escaped(fmt::format("{} {}: {}{}", m.test, describe(m.at),
                                                              human(m.value, m.unit), interval)));
}

std::string label(double x, double y, const char* anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     escaped(text));
}

std::string segment(double x1, double y1, double x2, double y2, std::string_view style) {
  return fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" {}/>)", x1, y1, x2, y2, style);
}

class LogScale {
 public:
  LogScale(double from_px, double to_px) : from_px_(from_px), to_px_(to_px) {}

  void include(double value) {
    if (value <= 0) return;
    low_ = std::min(low_, std::log(value) - 0.12);
    high_ = std::max(high_, std::log(value) + 0.12);
  }
  [[nodiscard]] bool empty() const { return low_ > high_; }
  [[nodiscard]] double operator()(double value) const {
    return std::lerp(from_px_, to_px_,
                     std::clamp((std::log(std::max(value, 1e-300)) - low_) / (high_ - low_), 0.0, 1.0));
  }

  // Powers of two, or 1, 2, 5 and the like, thinned to about six.
  [[nodiscard]] std::vector<double> ticks(bool binary) const {
    const double base = binary ? 2 : 10;
    const double span = (high_ - low_) / std::log(base);
    const auto stride = static_cast<int>(std::ceil(span / 6));
    const std::vector<double> within = binary || span > 2.5 ? std::vector{1.0}
                                       : span > 0.7
                                           ? std::vector{1.0, 2.0, 5.0}
                                           : std::vector{1.0, 1.2, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 6.0, 8.0};
    std::vector<double> out;
    for (int power = static_cast<int>(std::floor(low_ / std::log(base) / stride)) * stride;
         power * std::log(base) <= high_; power += stride) {
      for (const double factor : within) {
        const double tick = factor * std::pow(base, power);
        if (std::log(tick) >= low_ && std::log(tick) <= high_) out.push_back(tick);
      }
    }
    return out;
  }

 private:
  double from_px_;
  double to_px_;
  double low_ = INFINITY;
  double high_ = -HUGE_VAL;
};

std::string draw(const Series& series, const std::string& axis, const LogScale& x, const LogScale& y) {
  std::string path;
  std::string marks;
  for (const Measurement* m : series.points) {
    const double position = m->at.number(axis).value_or(0);
    if (position <= 0 || m->value <= 0) continue;
    path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', x(position), y(m->value));
    if (m->stats)
      marks += segment(x(position), y(m->stats->ci_low), x(position), y(m->stats->ci_high),
                       R"(stroke-width="5" opacity=".35")");
    marks += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3.2" {}>{}</circle>)", x(position),
                         y(m->value), series.dashed ? R"(fill="#fff")" : "", hover(*m));
  }
  return fmt::format(
      R"(<g stroke="{0}" fill="{0}"><path d="{1}" fill="none" stroke-width="1.8" {2}/>{3}</g>)",
      colour(series.colour), path, series.dashed ? R"(stroke-dasharray="5 4")" : "", marks);
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string out;
  for (const char c : printable(text)) {
    if (contains("&<>\"'", std::string_view(&c, 1))) {
      out += fmt::format("&#{};", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  return out;
}

std::string curve_plot(const std::vector<Series>& series, const std::string& axis,
                       const std::vector<Mark>& steps, const std::vector<Mark>& bounds) {
  constexpr double kLeft = 72;
  constexpr double kRight = 505;
  constexpr double kTop = 18;
  constexpr double kBottom = 262;
  LogScale x(kLeft, kRight);
  LogScale y(kBottom, kTop);
  for (const Series& one : series) {
    for (const Measurement* m : one.points) {
      x.include(m->at.number(axis).value_or(0));
      if (m->at.number(axis) > 0) y.include(m->value);
    }
  }
  if (x.empty() || y.empty()) return "";
  for (const Mark& bound : bounds) y.include(bound.value);

  std::string svg = R"(<svg viewBox="0 0 530 300" role="img">)";
  for (const double tick : x.ticks(true))
    svg += segment(x(tick), kTop, x(tick), kBottom, R"(class="grid")") +
           label(x(tick), kBottom + 16, "middle", coordinate_text({axis, tick}));
  for (const double tick : y.ticks(false))
    svg += segment(kLeft, y(tick), kRight, y(tick), R"(class="grid")") +
           label(kLeft - 6, y(tick) + 4, "end", human(tick, series.front().points.front()->unit));
  svg += label((kLeft + kRight) / 2, 296, "middle", axis == "bytes" ? "size" : axis);
  for (const Mark& step : steps)
    svg += segment(x(step.value), kTop, x(step.value), kBottom, R"(class="mark")") +
           label(std::min(x(step.value), kRight - 30), kTop - 5, "middle", step.label);
  for (const Mark& bound : bounds)
    svg += segment(kLeft, y(bound.value), kRight, y(bound.value), R"(class="mark")") +
           label(kLeft + 4, y(bound.value) - 4, "start", bound.label);
  std::string legend;
  for (const Series& one : series) {
    svg += draw(one, axis, x, y);
    legend += fmt::format(R"(<span><i style="border-top:3px {} {}"></i>{}</span>)",
                          one.dashed ? "dashed" : "solid", colour(one.colour), escaped(one.label));
  }
  return svg + "</svg><div class=\"legend\">" + legend + "</div>";
}

std::string bar_chart(const Figures& figures) {
  constexpr double kLeft = 265;
  constexpr double kWidth = 185;
  constexpr double kRow = 19;
  const Object shared = common_coordinates(figures);
  const double largest = std::max(std::ranges::max(values_of(figures)), 1e-30);
  const auto x = [&](double value) { return kLeft + kWidth * std::clamp(value / largest, 0.0, 1.05); };
  std::string svg =
      fmt::format(R"(<svg viewBox="0 0 530 {}" role="img">)", kRow * static_cast<double>(figures.size()) + 4);
  double top = 2;
  for (const Measurement* m : figures) {
    svg += label(kLeft - 6, top + 12, "end", join(label_of(*m, shared)).substr(0, 48));
    svg += fmt::format(R"(<rect x="{}" y="{}" width="{:.1f}" height="14" fill="{}">{}</rect>)", kLeft, top,
                       x(m->value) - kLeft, colour(0), hover(*m));
    if (m->stats)
      svg += segment(x(m->stats->ci_low), top + 7, x(m->stats->ci_high), top + 7,
                     R"(stroke="#000" stroke-width="1.5")");
    svg += label(528, top + 12, "end", human(m->value, m->unit));
    top += kRow;
  }
  return svg + "</svg>";
}

}  // namespace hopscope
