// Holds a run's figures against its limits.
#pragma once

#include "result/result.hpp"

namespace hopscope {

struct Miss {
  const Measurement* figure;
  std::string host;
  double bound;
  const Expectation* limit;

  [[nodiscard]] bool is_missed_by(double value) const {
    return figure->value < bound ? value < bound : value > bound;
  }
};

struct LimitCheck {
  std::vector<Miss> misses;
  Strings unmeasured;  // limits that no figure answers, in words
  size_t held = 0;
};

LimitCheck check_limits(const Result& result, const Run& run);

// Why figures that a run took on a host cannot be held against it; empty if they can.
std::string disturbance(const Run& run, const std::string& host);

}  // namespace hopscope
