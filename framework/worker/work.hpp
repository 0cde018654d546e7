// One worker's part in a launch. It applies the node type and sends a "hello" record, what the
// supervisor sends, and an "end" record. Both return the exit status.
#pragma once

#include "protocol/job.hpp"

namespace hopscope {

// What a launcher starts on each rank: it gets its job from the host, which is at one of the addresses.
int join_launch(int launch, const Strings& addresses);

// Without a host, as under a debugger: the records are printed.
int work_alone(const Job& job);

}  // namespace hopscope
