// What the host asks of each worker. It travels as one argument, since launchers give standard
// input to rank 0 alone.
#pragma once

#include "common/value.hpp"

namespace hopscope {

struct StoppingRule {
  double precision = 0.03;  // half the median's 95% interval, as a fraction of the median
  double point_budget_s = 0.1;
  int64_t min_samples = 9;  // the least whose interval leaves out an outlier at each end
};

struct Deadlines {
  double startup_s = 60;
  double measuring_s = 600;
  double shutdown_s = 30;
  double total_s = 1e9;  // what is left of an overall budget
};

struct Job {
  std::string plugin = {};  // empty: only say which host this is
  std::string library = {};
  int64_t manifest_checksum = 0;
  bool mpi = false;
  bool launched = false;  // by mpiexec or srun, whose variables then give the rank
  int64_t ranks = 1;
  int64_t hosts = 1;
  Strings tests = {};
  Object params = {};
  Object env = {};
  bool verify = true;
  bool repeated = false;  // one of several launches, as for a comparison
  StoppingRule rule = {};
  Deadlines deadlines = {};
  // What hosts are called, where that is not their own name up to the first dot: see identify_host.
  bool named_by_slurm = false;
  Object names = {};
  List node_types = {};
  Object network_model = {};  // if set, the run is simulated: bandwidth, latency_s and overhead_s
};

// The plugin as it was built for SimGrid.
inline std::string simulator_of(const Job& job) {
  return job.library.substr(0, job.library.rfind('.')) + ".smpi";
}

inline std::string outdated_manifest(const std::string& library) {
  return library + " does not match the manifest beside it; rebuild the plugin, or delete the .json file";
}

std::string encode_job(const Job& job);
Job decode_job(std::string text);

}  // namespace hopscope
