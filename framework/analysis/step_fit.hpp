// Finds where a time-against-size curve leaves the line that it was on. Each piece is a latency
// plus size over bandwidth, so along a piece time neither falls nor grows faster than size.
#pragma once

#include <cstddef>
#include <vector>

namespace hopscope {

struct SizeTime {
  double bytes;
  double time_s;
};

struct Step {
  size_t index;       // of the first point after it
  double expected_s;  // there, on the line before
  double jump;        // the time there over the expected one, as far as the points after it agree
  double added_s;     // the least time that it adds to any of the next few points
  double lasting;     // the throughput that it ever regains, over its earlier peak
};

// The points have rising sizes and positive times. A one-off outlier is no step, but nothing can
// tell that of the last point.
std::vector<Step> find_steps(const std::vector<SizeTime>& points);

}  // namespace hopscope
