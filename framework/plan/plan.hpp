// From a run to the launches that carry it out.
#pragma once

#include "config/description.hpp"
#include "plan/launcher.hpp"

namespace hopscope {

// Gives each run its hosts: `named`, else its own, else the Slurm allocation's. Throws InputError if
// a run's ranks do not fit them, or if this process is one of several that a launcher started.
void assign_hosts(std::vector<RunSpec>& runs, const Strings& named, const Launcher& launcher);

// Launches that run at the same time.
struct Round {
  std::vector<Launch> launches;
  int64_t ranks;  // of each
};

// One round for each rank count. `hosts` are those of the run that answered and may run its plugin.
std::vector<Round> plan_rounds(const RunSpec& spec, const Strings& hosts, const Launcher& launcher);

// Roughly, from the number of points that the parameters suggest.
double estimate_duration_s(const RunSpec& spec);

// Whether its ranks form one job across its hosts, and not a job on each.
bool spans_hosts(const RunSpec& spec);

}  // namespace hopscope
