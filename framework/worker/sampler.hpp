// The stopping rule: the one place that decides how long any plugin's loop runs.
#pragma once

#include "protocol/job.hpp"

#include <hopscope/abi.h>

#include <optional>
#include <vector>

namespace hopscope {

// An operation that costs nothing, because the compiler removed it, must not be batched for ever.
constexpr uint64_t kMostIterations = uint64_t{1} << 32;

struct Sampled {
  std::vector<double> values;  // seconds per iteration
  uint64_t iterations = 1;
  uint32_t stop = HS_STOP_BUDGET;
};

// Nothing if the loop abandons the point. Every decision rests on values that went through the
// loop's max_over_ranks, so all ranks take the same ones.
std::optional<Sampled> sample_loop(const hs_loop& loop, const StoppingRule& rule);

}  // namespace hopscope
