#include "common/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

namespace hopscope {

double quantile(std::vector<double> values, double fraction) {
  const double position = fraction * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(position);
  std::nth_element(values.begin(), below, values.end());
  if (below + 1 == values.end()) return *below;
  return std::lerp(*below, *std::min_element(below + 1, values.end()), position - std::floor(position));
}

double median(std::vector<double> values) { return quantile(std::move(values), 0.5); }

double robust_sigma(const std::vector<double>& values) {
  const double centre = median(values);
  std::vector<double> deviations;
  deviations.reserve(values.size());
  for (const double value : values) deviations.push_back(std::abs(value - centre));
  return 1.4826 * median(std::move(deviations));
}

MedianInterval median_interval(std::vector<double> values) {
  std::ranges::sort(values);
  const size_t count = values.size();
  const auto n = static_cast<double>(count);
  // The number of values below the true median is binomial(n, 1/2). Leaving out `dropped` values at
  // each end misses it with probability 2 * tail.
  size_t dropped = 0;
  double log_term = -n * std::log(2.0);
  double tail = std::exp(log_term);
  while (true) {
    const auto k = static_cast<double>(dropped);
    log_term += std::log((n - k) / (k + 1));
    if (tail + std::exp(log_term) > 0.025) break;
    tail += std::exp(log_term);
    ++dropped;
  }
  return {(values[(count - 1) / 2] + values[count / 2]) / 2, values[dropped], values[count - 1 - dropped],
          1 - 2 * tail};
}

}  // namespace hopscope
