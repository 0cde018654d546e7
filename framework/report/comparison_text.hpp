#pragma once

#include "analysis/comparison.hpp"
#include "report/console.hpp"

namespace hopscope {

// A header, then a row for each of the first `most` points.
std::vector<Strings> comparison_rows(const Comparison& comparison, size_t most);
// The counts, and how many launches would settle the rest.
std::string comparison_summary(const Comparison& comparison);

void print_comparison(const Console& console, const Comparison& comparison, bool all);

}  // namespace hopscope
