#pragma once

#include "config/description.hpp"

namespace hopscope {

// The limits that one [[expect]] table sets for a run: one, or one for each matching figure of a
// known-good result, which is added to the run's inputs.
std::vector<Expectation> read_expectation(const Entry& table, const Path& document, RunSpec& run,
                                          const Strings& node_types);

}  // namespace hopscope
