// Plots as inline SVG. Values show on hover through <title>, so a page needs no script.
#pragma once

#include "report/views.hpp"

#include <functional>

namespace hopscope {

// Text that is safe in an element or a quoted attribute.
std::string escaped(std::string_view text);

struct Series {
  std::string label;
  Figures points;
  size_t colour;
  bool dashed = false;
};

struct Mark {
  double value;
  std::string label;
};

// Log-log, with each point's interval. `steps` are places along the axis, `bounds` levels across it.
std::string curve_plot(const std::vector<Series>& series, const std::string& axis,
                       const std::vector<Mark>& steps = {}, const std::vector<Mark>& bounds = {});

// Endpoints with the same `group_of` lie together. Beyond 100 of them, a cell shows the worst of a
// block of links. The `marked` links are outlined.
std::string heat_map(const Matrix& matrix, const std::function<std::string(const std::string&)>& group_of,
                     const std::vector<Link>& marked = {});

// Figures of one unit.
std::string bar_chart(const Figures& figures);

}  // namespace hopscope
