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
  static constexpr size_t kMostSaid = 100;

  std::vector<Miss> misses;
  Strings unmeasured;  // limits that no figure answers, in words
  size_t held = 0;

  void add_unmeasured(const std::string& words) {
    if (unmeasured.size() < kMostSaid) add_once(unmeasured, words);
  }
};

LimitCheck check_limits(const Result& result, const Run& run);

}  // namespace hopscope
