#pragma once

#include "protocol/job.hpp"
#include "worker/uplink.hpp"

namespace hopscope {

// Runs a probe in a child process, under the job's deadlines. The host gets the probe's records, what
// it prints as "output" records and, if it does not end well, its "fate" as soon as that is known.
// Returns the "end" record, with the fate and the times.
Object supervise(const Job& job, const Strings& command, Uplink& host);

}  // namespace hopscope
