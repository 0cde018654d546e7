// One self-contained page: no script, and nothing loaded from elsewhere.
#pragma once

#include "analysis/analysis.hpp"
#include "analysis/comparison.hpp"

#include <iosfwd>

namespace hopscope {

void write_html(std::ostream& out, const Result& result, const Judgement& judgement);
void write_comparison_html(std::ostream& out, const Result& before, const Result& after,
                           const Comparison& comparison);

}  // namespace hopscope
