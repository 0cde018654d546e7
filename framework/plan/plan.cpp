#include "plan/plan.hpp"

#include "common/hostlist.hpp"

#include <cstdlib>

namespace hopscope {
namespace {

std::string variable(const char* name) { return Value(std::getenv(name)).str(); }

// A prolog has a job's variables too, but no allocation to start steps in.
bool in_allocation() {
  return !variable("SLURM_JOB_ID").empty() && !variable("SLURM_JOB_NODELIST").empty() &&
         variable("SLURM_SCRIPT_CONTEXT").empty();
}

void refuse_several_tasks() {
  for (const char* name : {"SLURM_STEP_NUM_TASKS", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE"}) {
    const double tasks = to_number(variable(name)).value_or(1);
    if (tasks > 1) {
      refuse(
          "hopscope was started as {} tasks, but it starts its own. Type it once, without srun or mpiexec:\n"
          "  salloc -N2 hopscope run CONFIG      (or the same line in an sbatch script)\n"
          "  hopscope run CONFIG --hosts n1,n2   (without Slurm)",
          tasks);
    }
  }
}

int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

Launch make_launch(const RunSpec& spec, Strings hosts, int64_t ranks) {
  Launch launch{spec.job, std::move(hosts)};
  launch.job.ranks = ranks;
  launch.job.repeated = spec.launches > 1;
  launch.job.hosts = std::max<int64_t>(1, std::ssize(launch.hosts));
  return launch;
}

}  // namespace

bool spans_hosts(const RunSpec& spec) { return spec.job.mpi && !spec.plugin.manifest.flag("per_node"); }

Launcher choose_launcher(const std::string& chosen, const Site& site) {
  if (!chosen.empty() && !has(launcher_kinds(), chosen))
    refuse("unknown launcher '{}'{}", chosen, suggest(chosen, launcher_kinds()));
  const std::string kind = !chosen.empty()          ? chosen
                           : !site.launcher.empty() ? site.launcher
                           : in_allocation()        ? "srun"
                                                    : "mpiexec";
  // For an MPI that was built against but is not loaded now, such as one in a conda environment.
  if (!std::string_view(HOPSCOPE_MPI_BIN).empty())
    setenv("PATH", (variable("PATH") + ":" HOPSCOPE_MPI_BIN).c_str(), 1);
  Launcher launcher{kind, kind == "srun" ? "srun" : "mpiexec", {}};
  // The site's command and arguments are for its own kind of launcher.
  if (kind == site.launcher && !site.launcher_command.empty()) launcher.command = site.launcher_command;
  if (kind == site.launcher) launcher.args = site.launcher_args;
  return launcher;
}

void assign_hosts(std::vector<RunSpec>& runs, const Strings& named, const Launcher& launcher) {
  refuse_several_tasks();
  for (RunSpec& spec : runs) {
    if (!spec.job.network_model.empty()) {
      spec.hosts.clear();
      continue;
    }
    if (!named.empty()) spec.hosts = named;
    if (launcher.kind == "local" && !spec.hosts.empty()) {
      if (!std::ranges::all_of(spec.hosts, is_this_host)) {
        refuse("run '{}' names the hosts {}, but the launcher is local", spec.name,
               compress_hosts(spec.hosts));
      }
      spec.hosts.clear();
    }
    if (launcher.kind != "local" && spec.hosts.empty() && in_allocation())
      spec.hosts = expand_hosts(variable("SLURM_JOB_NODELIST"));
    const int64_t hosts = spans_hosts(spec) ? std::max<int64_t>(1, std::ssize(spec.hosts)) : 1;
    for (const int64_t ranks : spec.ranks) {
      if (spec.ranks_per_node > 0 && ranks > hosts * spec.ranks_per_node) {
        refuse("{}: {} ranks do not fit {} with ranks_per_node = {}", spec.where, ranks,
               count_of(static_cast<size_t>(hosts), "host"), spec.ranks_per_node);
      }
    }
  }
}

std::vector<Round> plan_rounds(const RunSpec& spec, const Strings& hosts) {
  const int64_t host_count = std::max<int64_t>(1, std::ssize(hosts));
  if (!spec.job.mpi) return {{{make_launch(spec, hosts, host_count)}, 1}};

  std::vector<int64_t> counts = spec.ranks;
  const int64_t least = spec.plugin.manifest.integer("min_ranks", 2);
  if (counts.empty())
    counts = {
        std::max(least, std::max<int64_t>(1, spec.ranks_per_node) * (spans_hosts(spec) ? host_count : 1))};
  std::vector<Round> rounds;
  for (const int64_t ranks : counts) {
    Round& round = rounds.emplace_back(Round{{}, ranks});
    if (spans_hosts(spec) || hosts.empty()) {
      const int64_t per_node = std::max(spec.ranks_per_node, divide_up(ranks, host_count));
      const int64_t used = std::min<int64_t>(std::ssize(hosts), divide_up(ranks, per_node));
      round.launches.push_back(make_launch(spec, {hosts.begin(), hosts.begin() + used}, ranks));
    } else {
      for (const std::string& host : hosts) round.launches.push_back(make_launch(spec, {host}, ranks));
    }
  }
  return rounds;
}

Strings command_for(const Launch& launch, const Launcher& launcher) {
  Job job = launch.job;
  // Outside an allocation, and with no host named, srun would queue a job on some other node.
  const bool here = launch.hosts.empty();
  job.launched = (job.mpi || !here) && job.network_model.empty();
  job.named_by_slurm = here || launcher.kind == "srun";
  const int64_t per_node = divide_up(job.ranks, job.hosts);
  Strings command;
  if (job.launched && launcher.kind == "srun" && !here) {
    // The plugins bind their own threads, within all the CPUs that the job has on each node.
    command = {launcher.command,
               fmt::format("--nodes={}", job.hosts),
               fmt::format("--ntasks={}", job.ranks),
               fmt::format("--ntasks-per-node={}", per_node),
               "--nodelist=" + compress_hosts(launch.hosts),
               "--cpu-bind=none",
               "--overlap",
               "--overcommit",
               "--export=ALL",
               fmt::format("--kill-on-bad-exit={}", job.mpi ? 1 : 0)};
  } else if (job.launched) {
    // Hydra and Open MPI both take these. Naming localhost keeps them from any default host file,
    // and Hydra must not turn to srun for it.
    Strings slots;
    for (const std::string& host : here ? Strings{"localhost"} : launch.hosts)
      slots.push_back(fmt::format("{}:{}", host, per_node));
    if (here && !variable("SLURM_JOB_ID").empty()) command = {"env", "HYDRA_LAUNCHER=fork", "HYDRA_RMK=user"};
    command.insert(command.end(), {launcher.kind == "srun" ? "mpiexec" : launcher.command, "-n",
                                   std::to_string(job.ranks), "-host", join(slots, ","), "-bind-to", "none"});
  }
  if (job.launched && (launcher.kind != "srun" || !here))
    command.insert(command.end(), launcher.args.begin(), launcher.args.end());
  command.insert(command.end(), {worker_path().string(), "run", encode_job(job)});
  return command;
}

double estimate_duration_s(const RunSpec& spec) {
  constexpr double kStartS = 0.2;
  double points = 1;
  for (const Member& param : spec.job.params)
    points *= static_cast<double>(std::max<size_t>(1, spec.job.params.list(param.name).size()));
  // Most points are precise well before their budget ends, but large ones need longer for their samples.
  constexpr double kRate = 2e9;
  const std::vector<double> sizes = spec.job.params.numbers("sizes");
  double point_s = 0.3 * spec.job.rule.point_budget_s;
  for (const double bytes : sizes)
    point_s += static_cast<double>(spec.job.rule.min_samples + 2) * bytes / kRate /
               static_cast<double>(sizes.size());
  const double launch_s = kStartS + std::min(points * point_s, spec.job.deadlines.measuring_s);
  return launch_s * static_cast<double>(spec.launches) *
         static_cast<double>(std::max<size_t>(1, spec.ranks.size()));
}

}  // namespace hopscope
