#include "worker/work.hpp"

#include "common/environment.hpp"
#include "common/hostlist.hpp"
#include "common/json.hpp"
#include "common/process.hpp"
#include "protocol/node_type.hpp"
#include "result/names.hpp"
#include "worker/machine.hpp"
#include "worker/simulation.hpp"
#include "worker/supervisor.hpp"

#include <sys/prctl.h>

#include <csignal>
#include <cstdlib>

namespace hopscope {
namespace {

// The host may be briefing thousands of others.
constexpr double kBriefingS = 300;
// The host needs a second or so to stop the other ranks.
constexpr double kReleaseS = 3;

int64_t rank_from_launcher() {
  // The host has removed those that an outer launcher left. But srun may have started mpiexec's
  // daemons, and then its variables count the daemons, so they come after mpiexec's own.
  for (const char* name :
       {"OMPI_COMM_WORLD_RANK", "PALS_RANKID", "FLUX_TASK_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"}) {
    if (const auto rank = to_number(variable(name))) return static_cast<int64_t>(*rank);
  }
  return 0;
}

// What is set here already stays, since it may describe this host. But a setting that the user exported
// wins over that of the remote shell's profile, or the ranks would disagree.
void inherit(const Object& environment) {
  for (const auto& [name, value] : environment)
    setenv(name.c_str(), value.str().c_str(), is_tuning_variable(name) ? 1 : 0);
  // Open MPI sets this one to its own folder.
  Strings folders = split(variable("LD_LIBRARY_PATH"), ":");
  for (const std::string& folder : split(environment.text("LD_LIBRARY_PATH"), ":")) add_once(folders, folder);
  if (environment.has("LD_LIBRARY_PATH")) setenv("LD_LIBRARY_PATH", join(folders, ":").c_str(), 1);
}

Object end_without_probe(Status status, const std::string& reason) {
  return {{"type", "end"}, {"status", name_of(status)}, {"reason", reason}};
}

// Returns the end record.
Object run_plugin(Job job, const NodeType& node, Uplink& uplink) {
  if (job.plugin.empty()) return end_without_probe(Status::ok, "");
  if (!node.problem.empty()) return end_without_probe(Status::failed, node.problem);
  if (!node.enables(job.plugin))
    return end_without_probe(Status::skipped, node.refusal(job.plugin)).set("disabled", true);
  if (!job.problem.empty()) return end_without_probe(Status::failed, job.problem);
  if (job.library.empty())
    return end_without_probe(Status::skipped,
                             fmt::format("this install did not build {}, which needs {}", job.plugin,
                                         job.plugin.starts_with("cuda") ? "CUDA" : "MPI"));
  // These have been applied, and every user can see the probe's arguments.
  job.env = {};
  job.node_types = {};
  if (job.network_model.empty())
    return supervise(job, {executable_path().string(), "probe", encode_job(job)}, uplink);
  const Simulation simulation(job);
  return supervise(job, simulation.command(), uplink);
}

int work(const Job& job, const Briefing& briefing, Uplink& uplink) {
  Object host = identify_host(briefing.host_name);
  const NodeType node = node_type_of(host, job.node_types);
  host = node.label(host);
  if (briefing.speaks_for_host) host.merge(describe_host());

  // The probe is a new program, so that malloc and the dynamic loader see these too.
  inherit(briefing.environment);
  const Object env = Object(node.type.object("env")).merge(job.env);
  for (const auto& [name, value] : env)
    value.is_null() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.str().c_str(), 1);
  setenv("HOPSCOPE_HOST", host.text("name").c_str(), 1);
  setenv("HOPSCOPE_RANKS", std::to_string(job.ranks).c_str(), 1);
  setenv("HOPSCOPE_HOSTS", std::to_string(job.hosts).c_str(), 1);
  uplink.send(to_json(Object{{"type", "hello"}, {"host", host}, {"environment", tuning_variables(env)}}));

  Object end = run_plugin(job, node, uplink);
  if (job.repeated && briefing.speaks_for_host && end.text("status") == "ok")
    end.set("core_distance_s", core_distance_s());
  uplink.send(to_json(end));

  // A launcher ends all ranks when one fails. MPI needs that, since the others would wait for ever, but
  // only after they have had their say. Independent hosts must be left to finish.
  if (!job.mpi || choice_in<Status>(end, "status") <= Status::skipped) return 0;
  while (uplink.receive(kReleaseS)) {
  }
  return 1;
}

}  // namespace

int join_launch(int launch, const Strings& addresses) {
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  Uplink uplink(addresses, variable(kKeyVariable));
  unsetenv(kKeyVariable);
  become_supervisor();
  uplink.send(encode_introduction({.launch = launch,
                                   .rank = rank_from_launcher(),
                                   .hostname = own_host_name(),
                                   .slurm_name = variable("SLURMD_NODENAME"),
                                   .lacks_environment = !variable("OMPI_COMM_WORLD_RANK").empty()}));
  const auto briefing = uplink.receive(kBriefingS);
  const auto job = uplink.receive(kBriefingS);
  if (!briefing || !job) return 1;  // the host has given the launch up
  return work(decode_job(*job), decode_briefing(*briefing), uplink);
}

int work_alone(const Job& job) {
  become_supervisor();
  Uplink terminal;
  return work(job, {}, terminal);
}

}  // namespace hopscope
