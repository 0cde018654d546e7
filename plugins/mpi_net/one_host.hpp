// With one host there is no network, so MPI is steered through the host's own network stack.
#pragma once

#include <hopscope/probe.hpp>

#include <string>

namespace hopscope::net {

// Call before MPI starts. It changes no variable that the user has set, and chooses TCP only if the user
// has chosen no network. Returns the user's settings, such as "UCX_TLS=sm".
std::string leave_shared_memory_on_one_host(const Probe& probe);

}  // namespace hopscope::net
