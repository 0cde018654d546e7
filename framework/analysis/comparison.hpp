// Two results, point by point. Launches differ far more than the samples within one, so every
// verdict rests on the spread between launches.
#pragma once

#include "result/result.hpp"

namespace hopscope {

enum class Shift : uint8_t { slower, faster, inconclusive, same };

struct PointShift {
  const Run* run;
  const Measurement* before;
  const Measurement* after;
  Shift shift = Shift::inconclusive;
  // Above zero is worse. If `is_ratio`, it is the logarithm of the time after over the time before;
  // else the figures reach zero, and it is a part of the largest.
  double change = 0;
  bool is_ratio = true;
  // It holds for all points at once, and is missing with too few launches.
  std::optional<double> half_interval = {};
  int64_t launches_needed = 0;  // on each side, to settle an inconclusive point
};

struct Comparison {
  Strings differences;             // in the machine, its software and the settings
  std::vector<PointShift> points;  // slower first, and the largest changes first
  Strings only_before;
  Strings only_after;

  [[nodiscard]] size_t count(Shift shift) const {
    return static_cast<size_t>(std::ranges::count(points, shift, &PointShift::shift));
  }
};

// A change within `tolerance` is the same.
Comparison compare(const Result& before, const Result& after, double tolerance);

// The geometric mean of what a run recorded of the time between two cores; 0 if nothing.
double core_distance_s(const Run& run);

// What differs between the conditions of two results.
Strings differences_between(const Result& before, const Result& after);

}  // namespace hopscope
