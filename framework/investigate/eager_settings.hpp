// The settings that move the size at which MPI changes from eager sends to a rendezvous.
#pragma once

#include "result/result.hpp"

namespace hopscope {

// Those that may set it to `bytes` for the MPI and transport of this run, likeliest first. Which one
// does depends on how the library was built and on what it chose at run time.
std::vector<Object> eager_settings(const Run& run, double bytes);

}  // namespace hopscope
