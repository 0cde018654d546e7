#pragma once

#include "report/console.hpp"
#include "result/result.hpp"

namespace hopscope {

// A run's figures as aligned tables and heat maps. Unless `all`, long ones are summarised.
void print_figures(const Console& console, const Run& run, bool all);

// The link classes between GPUs, if the run knows them.
void print_topology(const Console& console, const Run& run);

}  // namespace hopscope
