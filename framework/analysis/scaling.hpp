#pragma once

#include "result/groups.hpp"

namespace hopscope {

// The times of a run's collectives.
Figures collective_times(const Run& run);
// Those that differ only in the rank count, two or more in rising order.
std::vector<Figures> rank_sweeps(const Run& run);

inline double ranks_of(const Measurement& figure) { return figure.at.number("ranks").value_or(0); }
// The exponent p of time ~ ranks^p, over the upper half of a sweep.
double growth_of(const Figures& sweep);
// "gatherv (library=x)"
std::string sweep_name(const Measurement& figure);

}  // namespace hopscope
