#pragma once

#include "result/result.hpp"

namespace hopscope {

// Gives each run of GPU figures what `nvidia-smi topo` and `lspci` say of its links: from its own
// file if that has them, else from a file that holds no figures.
void attach_context(Result& result);

}  // namespace hopscope
