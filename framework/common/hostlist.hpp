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

inline bool is_address(std::string_view name) {
  return contains(name, ".") && name.find_first_not_of("0123456789.*?") == std::string_view::npos;
}
// Up to the first dot, unless it is an address.
inline std::string short_name(const std::string& name) {
  return is_address(name) ? name : name.substr(0, name.find('.'));
}
// As this machine calls itself, with its domain if it has that.
std::string own_host_name();
// Whether a listed name is a hostname, apart from case and a domain that only one of them has.
bool is_name_of(const std::string& listed, const std::string& hostname);
inline bool is_this_host(const std::string& listed) {
  return listed == "localhost" || is_name_of(listed, own_host_name());
}

}  // namespace hopscope
