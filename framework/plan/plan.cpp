#include "plan/plan.hpp"

#include "common/environment.hpp"
#include "common/hostlist.hpp"

namespace hopscope {
namespace {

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

Round one_process_on_each(const RunSpec& spec, const Strings& hosts, const Launcher& launcher) {
  if (hosts.empty()) return {{make_launch(spec, hosts, 1)}, 1};
  Round round{{}, 1};
  Strings together;
  for (const std::string& host : hosts) {
    if (launcher.resources.needs_own_step(host)) {
      round.launches.push_back(make_launch(spec, {host}, 1));
    } else {
      together.push_back(host);
    }
  }
  if (!together.empty()) round.launches.push_back(make_launch(spec, together, std::ssize(together)));
  return round;
}

}  // namespace

bool spans_hosts(const RunSpec& spec) { return spec.job.mpi && !spec.plugin.manifest.flag("per_node"); }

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

std::vector<Round> plan_rounds(const RunSpec& spec, const Strings& hosts, const Launcher& launcher) {
  const int64_t host_count = std::max<int64_t>(1, std::ssize(hosts));
  if (!spec.job.mpi) return {one_process_on_each(spec, hosts, launcher)};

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
