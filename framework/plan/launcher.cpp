#include "plan/launcher.hpp"

#include "common/environment.hpp"
#include "common/hostlist.hpp"

#include <boost/algorithm/string/replace.hpp>

namespace hopscope {
namespace {

// Where a firewall stands between a cluster's hosts, the ports that the launcher uses are open.
PortRange ports_of_hydra() {
  for (const char* name :
       {"MPIEXEC_PORT_RANGE", "MPIR_CVAR_CH3_PORT_RANGE", "MPICH_PORT_RANGE", "I_MPI_PORT_RANGE"}) {
    if (const auto ports = parse_ports(variable(name))) return *ports;
  }
  return {};
}

void follow_slurm(const std::string& mpi_variant, Launcher& launcher) {
  launcher.resources = Resources::of_own_job();
  const Object settings = slurm_settings();
  if (launcher.channel.ports.last == 0)
    launcher.channel.ports = parse_ports(settings.text("SrunPortRange")).value_or(PortRange{});
  // Without a process manager interface, each rank would be an MPI job of its own.
  const bool is_chosen =
      !has({"none", "(null)"}, settings.text("MpiDefault")) || !variable("SLURM_MPI_TYPE").empty();
  if (!is_chosen && !mpi_variant.empty())
    launcher.srun_mpi = mpi_variant.starts_with("openmpi") ? "pmix" : "pmi2";
}

// A command such as mpirun may belong to an MPI that is in use without being on PATH.
std::string locate(const std::string& command, const Path& mpiexec) {
  const Path beside = mpiexec.parent_path() / command;
  std::error_code ignored;
  const bool is_only_there = !contains(command, "/") && mpiexec.is_absolute() &&
                             find_in("PATH", {command}).empty() && std::filesystem::exists(beside, ignored);
  return is_only_there ? beside.string() : command;
}

int64_t ranks_per_node(const Job& job) { return (job.ranks + job.hosts - 1) / job.hosts; }

// Each host gets its share of the ranks before the next gets any.
Strings host_of_each_rank(const Launch& launch) {
  Strings hosts;
  for (int64_t rank = 0; rank < launch.job.ranks; ++rank)
    hosts.push_back(launch.hosts.empty()
                        ? "localhost"
                        : launch.hosts.at(static_cast<size_t>(rank / ranks_per_node(launch.job))));
  return hosts;
}

// The plugins bind their own threads, within all the CPUs that the job has on each node.
Strings srun_flags(const Launch& launch, const Launcher& launcher) {
  Strings flags{"--nodes={nodes}",
                "--ntasks={ranks}",
                "--ntasks-per-node={ranks_per_node}",
                "--nodelist=" + compress_hosts(launch.hosts),
                "--distribution=block",
                "--cpu-bind=none",
                "--overlap",
                "--overcommit",
                "--export=ALL",
                fmt::format("--kill-on-bad-exit={}", launch.job.mpi ? 1 : 0)};
  if (const std::string flag = launcher.resources.flag_for(launch.hosts); !flag.empty())
    flags.push_back(flag);
  // The site's arguments come later, and so win.
  if (launch.job.mpi && !launcher.srun_mpi.empty()) flags.push_back("--mpi=" + launcher.srun_mpi);
  return flags;
}

// MPICH, MVAPICH, Intel MPI and Open MPI 4 and 5 all read these alike. Naming localhost keeps them from
// any default host file. Given several hosts in -host, Intel MPI fills the first one's cores.
Strings mpiexec_flags(const Launch& launch) {
  if (launch.hosts.size() > 1) return {"-n", "{ranks}", "-machinefile", "{hostfile}", "--bind-to", "none"};
  return {"-n", "{ranks}", "-host", join(host_of_each_rank(launch), ","), "--bind-to", "none"};
}

Strings filled_in(Strings flags, const Launch& launch, const std::string& host_file) {
  const Object values{
      {"{ranks}", launch.job.ranks},
      {"{nodes}", launch.job.hosts},
      {"{ranks_per_node}", ranks_per_node(launch.job)},
      {"{hosts}", launch.hosts.empty() ? short_name(own_host_name()) : join(launch.hosts, ",")},
      {"{hostfile}", host_file}};
  for (std::string& flag : flags) {
    for (const auto& [placeholder, value] : values) boost::replace_all(flag, placeholder, value.str());
  }
  return flags;
}

}  // namespace

Launcher choose_launcher(const std::string& chosen, const Site& site, const Catalog& catalog) {
  if (!chosen.empty() && !has(launcher_kinds(), chosen))
    refuse("unknown launcher '{}'{}", chosen, suggest(chosen, launcher_kinds()));
  Launcher launcher{.kind = chosen.empty() ? site.launcher : chosen, .channel = site.channel};
  if (launcher.kind.empty()) launcher.kind = in_allocation() ? "srun" : "mpiexec";
  launcher.mpiexec = catalog.mpi() ? catalog.mpi()->mpiexec.string() : "mpiexec";
  launcher.command = launcher.kind == "srun" ? "srun" : launcher.mpiexec;
  // What the site says is for its own kind of launcher.
  if (launcher.kind == site.launcher) {
    if (!site.launcher_command.empty()) launcher.command = locate(site.launcher_command, launcher.mpiexec);
    launcher.flags = site.launcher_flags;
    launcher.args = site.launcher_args;
  }
  if (launcher.kind == "srun" && in_allocation())
    follow_slurm(catalog.mpi() ? catalog.mpi()->name : "", launcher);
  if (launcher.kind == "mpiexec" && launcher.channel.ports.last == 0)
    launcher.channel.ports = ports_of_hydra();
  return launcher;
}

Strings launcher_words(const Launch& launch, const Launcher& launcher, const std::string& host_file) {
  const bool here = launch.hosts.empty();
  if ((here && !launch.job.mpi) || !launch.job.network_model.empty()) return {};
  // Outside an allocation, and with no host named, srun would queue a job on some other node.
  if (here && launcher.kind == "srun")
    return launcher_words(launch, {.kind = "mpiexec", .command = launcher.mpiexec}, host_file);

  const Strings own_flags = launcher.kind == "srun" ? srun_flags(launch, launcher) : mpiexec_flags(launch);
  Strings words = filled_in(launcher.flags.value_or(own_flags), launch, host_file);
  words.insert(words.begin(), launcher.command);
  words.insert(words.end(), launcher.args.begin(), launcher.args.end());
  return words;
}

std::string host_file_for(const Launch& launch) { return join(host_of_each_rank(launch), "\n") + "\n"; }

}  // namespace hopscope
