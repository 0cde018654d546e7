// The program that starts workers on other hosts, or as the ranks of an MPI job.
#pragma once

#include "config/catalog.hpp"
#include "config/site.hpp"
#include "plan/slurm.hpp"
#include "protocol/job.hpp"

namespace hopscope {

struct Launcher {
  std::string kind;  // local, mpiexec or srun
  std::string command = {};
  std::optional<Strings> flags = {};  // the site's, in place of ours
  Strings args = {};
  std::string mpiexec = {};   // for a job on this host alone, where `command` is srun
  std::string srun_mpi = {};  // for srun's --mpi, if nobody has chosen
  Resources resources = {};   // that srun's steps have to ask for
  ChannelSettings channel = {};
};

// `chosen`, else the site's, else srun inside a Slurm allocation, else mpiexec.
Launcher choose_launcher(const std::string& chosen, const Site& site, const Catalog& catalog);

// One start of the launcher.
struct Launch {
  Job job;
  Strings hosts;  // none: this one
  // By hostname, what hosts are called where that is not the hostname up to its first dot.
  Object names = {};
};

// A simulation is one process, whatever its ranks.
inline size_t workers_of(const Launch& launch) {
  return launch.job.network_model.empty() ? static_cast<size_t>(launch.job.ranks) : 1;
}

// The words before the worker's own; none if it needs no launcher. `host_file` is where the text of
// host_file_for() will be.
Strings launcher_words(const Launch& launch, const Launcher& launcher, const std::string& host_file);
// A line for each rank, with its host.
std::string host_file_for(const Launch& launch);

// Whether Slurm's variables name each worker's host. Other launchers pass one host's on to the rest.
inline bool is_named_by_slurm(const Launch& launch, const Launcher& launcher) {
  return launch.hosts.empty() || launcher.kind == "srun";
}

}  // namespace hopscope
