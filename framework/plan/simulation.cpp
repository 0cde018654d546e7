#include "plan/simulation.hpp"

#include "common/json.hpp"

namespace hopscope {
namespace {

Path simulator_of(const std::string& library) { return Path(library).replace_extension(".smpi"); }

}  // namespace

void check_simulation(const RunSpec& spec) {
  if (std::filesystem::exists(simulator_of(spec.job.library))) return;
  refuse(
      "{}: {} cannot be simulated, since {} is missing; gatherv gets one when SimGrid (libsimgrid-dev) is "
      "installed at build time",
      spec.where, spec.plugin.name, simulator_of(spec.job.library).string());
}

Strings simulation_command(const Job& job, const Object& network_model) {
  return {worker_path().string(), "simulate", simulator_of(job.library).string(), to_json(network_model),
          encode_job(job)};
}

}  // namespace hopscope
