// Derives runs from one of the user's, for one sweep of it, and carries them out.
#pragma once

#include "investigate/changes.hpp"
#include "launch/runner.hpp"

namespace hopscope {

class Lab {
 public:
  // `figure` picks the sweep: its test, and those of its coordinates that are parameters.
  Lab(Runner& runner, RunSpec original, const Measurement& figure, std::string about);

  [[nodiscard]] const RunSpec& original() const { return original_; }
  // `design` is stored with the run; see analysis/experiments.hpp.
  [[nodiscard]] RunSpec derive(const Change& change, const std::vector<double>& sizes, int64_t launches,
                               const Object& design) const;
  // The baseline and each change, interleaved. Changes that the time left cannot cover are dropped,
  // last first; returns false if any were.
  bool compare(const std::vector<Change>& changes, const std::vector<double>& sizes, const Object& design);
  // For the facts that a launch with this change records. Null if there is no time.
  const Run* launch_once(const Change& change);
  // The time of one size in processes that do nothing else.
  std::optional<double> time_alone(double bytes);
  [[nodiscard]] bool has_time_for(const std::vector<double>& sizes, int64_t launches) const;

 private:
  Runner& runner_;
  RunSpec original_;
  RunSpec narrowed_;
  std::string about_;
  double seconds_per_byte_;
  double launch_s_;  // apart from measuring
};

// A copy of a run that has no limits of its own and is marked as an experiment.
RunSpec as_experiment(const RunSpec& original, const std::string& label, Object design);

}  // namespace hopscope
