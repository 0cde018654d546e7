// From a run to the commands that carry it out.
#pragma once

#include "config/description.hpp"

namespace hopscope {

struct Launcher {
  std::string kind;  // local, mpiexec or srun
  std::string command;
  Strings args;
};

// `chosen`, else the site's, else srun inside a Slurm allocation, else mpiexec.
Launcher choose_launcher(const std::string& chosen, const Site& site);

// Gives each run its hosts: `named`, else its own, else the Slurm allocation's. Throws InputError if
// a run's ranks do not fit them, or if this process is one of several that a launcher started.
void assign_hosts(std::vector<RunSpec>& runs, const Strings& named, const Launcher& launcher);

// One start of the launcher.
struct Launch {
  Job job;
  Strings hosts;  // none: this one
};

// Launches that run at the same time.
struct Round {
  std::vector<Launch> launches;
  int64_t ranks;  // of each
};

// One round for each rank count. `hosts` are those of the run that answered and may run its plugin.
std::vector<Round> plan_rounds(const RunSpec& spec, const Strings& hosts);

Strings command_for(const Launch& launch, const Launcher& launcher);

// Roughly, from the number of points that the parameters suggest.
double estimate_duration_s(const RunSpec& spec);

// Whether its ranks form one job across its hosts, and not a job on each.
bool spans_hosts(const RunSpec& spec);

}  // namespace hopscope
