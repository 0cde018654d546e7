// What is needed to trust and repeat a figure: the node, its settings and its other load.
#pragma once

#include "common/value.hpp"

namespace hopscope {

// Topology, kernel, C library, huge pages and limits.
Object describe_host();

// Whether a variable steers MPI, malloc, OpenMP or CUDA.
bool is_tuning_variable(const std::string& name);
// Those that are set, and those in `also`. A value whose name
// suggests a secret is withheld.
Object tuning_variables(const Object& also);

// The time for a cache line to pass between the first two cores that this process may use, or 0. A
// hypervisor moves virtual cores every few seconds, which changes this, and many figures, severalfold.
double core_distance_s();

// Seconds since boot on the CPUs that this process may use.
struct CpuTimes {
  double busy_s = 0;
  double stolen_s = 0;  // by the hypervisor, for other guests
  int cpus = 0;
};
CpuTimes cpu_times();

}  // namespace hopscope
