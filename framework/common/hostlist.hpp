// Host lists in Slurm's notation: "n[01-04,09],login1".
#pragma once

#include "common/text.hpp"

namespace hopscope {

constexpr size_t kMostHosts = 65536;

// Keeps the order and drops repeats. Names may hold the wildcards * and ? only if `patterns`.
// Throws InputError.
Strings expand_hosts(std::string_view list, bool patterns = false);
// A host list, or "@FILE" for the hosts in a file. Throws InputError.
Strings read_hosts(const std::string& list);
std::string compress_hosts(Strings names);

// Hosts are known by their names up to the first dot.
inline std::string short_name(const std::string& name) { return name.substr(0, name.find('.')); }
std::string short_host_name();

}  // namespace hopscope
