#pragma once

#include <string>

namespace hopscope {

// What a launcher starts on each rank. It applies the node type, runs the plugin in a child
// process under the job's deadlines, and frames on standard output a "hello" record, the child's
// records and an "end" record with its fate. Returns the exit status.
int supervise(const std::string& encoded_job);

}  // namespace hopscope
