// The keys that any run takes, whatever its plugin, and how the command line overrides them.
#pragma once

#include "config/entry.hpp"

namespace hopscope {

// "name" is the first.
const Strings& run_keys();

// Applies RUN.KEY=VALUE to one of `runs`, which have `names`. A key that is no run key is taken as a
// parameter, so "shm.sizes=8" is "shm.params.sizes=8".
void apply_override(const std::string& text, const Strings& names, std::vector<Entry>& runs);

}  // namespace hopscope
