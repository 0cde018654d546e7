// What Slurm says of the job that hopscope runs in.
#pragma once

#include "common/value.hpp"

#include <map>

namespace hopscope {

// A prolog has a job's variables too, but no allocation to start steps in.
bool in_allocation();

// As `scontrol show config` prints them; empty if that fails.
Object slurm_settings();

// What steps must ask for to get the job's GPUs and other generic resources. A step that asks for nothing
// repeats the job's request. That is right for a request by the node. But so many GPUs for each task, or
// for the whole job, do not fit a step of another shape: it gets only some of them, or is refused.
class Resources {
 public:
  Resources() = default;
  // From the job as `scontrol --details show job` prints it.
  explicit Resources(const std::string& job);
  static Resources of_own_job();

  // For srun; empty if the step needs none.
  [[nodiscard]] std::string flag_for(const Strings& hosts) const;
  // Slurm lets a step ask on each node for no more than the job's poorest node has. A richer one gets all of
  // its GPUs only alone.
  [[nodiscard]] bool needs_own_step(const std::string& host) const { return gpus_of_richer_.contains(host); }

 private:
  std::string on_every_host_;
  std::map<std::string, int64_t> gpus_of_richer_;
};

}  // namespace hopscope
