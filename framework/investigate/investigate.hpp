// Follows up on what the runs showed, with further runs that are kept in the result.
#pragma once

#include "launch/runner.hpp"

namespace hopscope {

// Measures again each run that missed a limit, on the hosts that missed it.
void recheck_misses(const std::vector<RunSpec>& specs, Runner& runner);

// Tests the suspected causes of what was found, in the time that the runner has left. Only the
// environment of its own launches changes. Returns what it had to leave.
Strings investigate(const std::vector<RunSpec>& specs, Runner& runner);

}  // namespace hopscope
