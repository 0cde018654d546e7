#pragma once

#include "config/entry.hpp"
#include "result/result.hpp"

namespace hopscope {

// The limits that one [[expect]] table sets for a run: one, or one for each matching figure of a
// known-good result. `tests` are those that the run performs.
std::vector<Expectation> read_expectation(const Entry& table, const Path& document,
                                          const std::string& run_name, const Strings& tests,
                                          const Strings& node_types);

}  // namespace hopscope
