#include "one_host.hpp"

#include <hopscope/transport_variables.hpp>

#include <cstdlib>
#include <string_view>

namespace hopscope::net {
namespace {

bool is_set(const char* name) { return std::getenv(name) != nullptr; }

// Open MPI refuses the two lists of interfaces together.
bool is_users(const char* name) {
  return is_set(name) ||
         (name == std::string_view("OMPI_MCA_btl_tcp_if_include") && is_set("OMPI_MCA_btl_tcp_if_exclude"));
}

}  // namespace

std::string leave_shared_memory_on_one_host(const Probe& probe) {
  std::string users_settings;
  bool has_chosen_network = false;
  for (const TransportVariable& variable : kTransportVariables) {
    const char* value = std::getenv(variable.name);
    if (value == nullptr) continue;
    users_settings += std::string(users_settings.empty() ? "" : " ") + variable.name + "=" + value;
    has_chosen_network |= variable.chooses_network;
  }
  const char* hosts = std::getenv("HOPSCOPE_HOSTS");
  if (hosts == nullptr || std::string_view(hosts) != "1") return users_settings;

  for (const TransportVariable& variable : kTransportVariables) {
    const char* value =
        !has_chosen_network && variable.for_tcp != nullptr ? variable.for_tcp : variable.on_one_host;
    if (value != nullptr && !is_users(variable.name)) probe.set_variable(variable.name, value);
  }
  return users_settings;
}

}  // namespace hopscope::net
