// Host lists in Slurm's notation: "n[01-04,09],login1".
#pragma once

#include "common/text.hpp"

namespace hopscope {

constexpr size_t kMostHosts = 65536;

// Keeps the order and drops repeats. Names may hold the wildcards * and ? only if `patterns`.
// Throws InputError.
Strings expand_hosts(std::string_view list, bool patterns = false);
std::string compress_hosts(Strings names);

// This machine's name up to the first dot.
std::string short_host_name();

}  // namespace hopscope
