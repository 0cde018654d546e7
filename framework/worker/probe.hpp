// The probe process's side: the host table that a plugin calls, and its start, run and stop.
#pragma once

#include "protocol/job.hpp"

#include <hopscope/abi.h>

#include <functional>

namespace hopscope {

// Sends records whose "type" is phase, point, fact, finding or, last, done.
// Returns false if the plugin failed.
bool run_probe(const hs_plugin& plugin, const Job& job, const std::function<void(const Object&)>& send);

}  // namespace hopscope
