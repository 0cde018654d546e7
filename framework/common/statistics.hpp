#pragma once

#include <vector>

namespace hopscope {

// These take at least one value.
double quantile(std::vector<double> values, double fraction);
double median(std::vector<double> values);
// The standard deviation as the median absolute deviation estimates it: outliers do not move it.
double robust_sigma(const std::vector<double>& values);

struct MedianInterval {
  double median;
  double low;
  double high;
  double coverage;  // at least 0.95 from six values on; with fewer, that of their whole range
};

// From order statistics, so it holds for any distribution, however skewed.
MedianInterval median_interval(std::vector<double> values);

}  // namespace hopscope
