// What the host and a worker tell each other, each as one JSON message:
//   worker  its Introduction
//   host    the Briefing for that worker, then the Job
//   worker  records: see worker/supervisor.hpp
//   host    any message at all if the worker is to stop early; it hangs up when the worker may exit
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
  std::string problem = {};  // if set, why the run fails on the hosts that enable the plugin
  int64_t manifest_checksum = 0;
  bool mpi = false;
  int64_t ranks = 1;
  int64_t hosts = 1;
  Strings tests = {};
  Object params = {};
  Object env = {};  // null unsets a variable
  bool verify = true;
  bool repeated = false;  // one of several launches, as for a comparison
  StoppingRule rule = {};
  Deadlines deadlines = {};
  List node_types = {};
  Object network_model = {};  // if set, the run is simulated: bandwidth, latency_s and overhead_s
};

struct Introduction {
  int64_t launch = 0;  // of those that run side by side
  int64_t rank = 0;    // by the launcher's variables; it labels the worker, and need not be unique
  std::string hostname = {};
  std::string slurm_name = {};
  bool lacks_environment = false;  // its launcher passes on only some variables
};

struct Briefing {
  std::string host_name = {};   // what results call its host
  bool speaks_for_host = true;  // one worker on each does
  Object environment = {};      // the launcher's own, if the worker lacks that
};

// Starts the reason of a worker that the host or the launcher told to stop.
constexpr std::string_view kStoppedFromOutside = "stopped from outside";

// The plugin as it was built for SimGrid.
inline std::string simulator_of(const Job& job) {
  return job.library.substr(0, job.library.rfind('.')) + ".smpi";
}

inline std::string outdated_manifest(const std::string& library) {
  return library + " does not match the manifest beside it; rebuild the plugin, or delete the .json file";
}

uint32_t checksum_of(const Object& manifest);

std::string encode_introduction(const Introduction& introduction);
Introduction decode_introduction(std::string text);
std::string encode_briefing(const Briefing& briefing);
Briefing decode_briefing(std::string text);
std::string encode_job(const Job& job);
Job decode_job(std::string text);

}  // namespace hopscope
