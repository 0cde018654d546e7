// Runs under SimGrid's SMPI: the plugin's own source, on a model of a network.
#pragma once

#include "config/description.hpp"

namespace hopscope {

// Throws InputError unless the plugin was also built for SMPI.
void check_simulation(const RunSpec& spec);

// One rank a host, each host on its own full-duplex link to one switch.
Strings simulation_command(const Job& job, const Object& network_model);

}  // namespace hopscope
