// Carries out runs, one after another, and adds them to a result.
#pragma once

#include "launch/roll_call.hpp"

#include <functional>

namespace hopscope {

class Collector;

// Told of the run in progress and how many figures it has so far.
using Progress = std::function<void(const RunSpec& spec, size_t points)>;

class Runner {
 public:
  // Everything ends by `deadline_s`, on clock_s().
  Runner(Launcher launcher, double deadline_s, Result& result, Progress progress)
      : launcher_(std::move(launcher)),
        deadline_s_(deadline_s),
        result_(result),
        progress_(std::move(progress)) {}

  // As run_interleaved. If a host is lost during a run that spans hosts, what was measured is kept and the
  // rest start again.
  void run(const std::vector<RunSpec>& specs);
  void run(const RunSpec& spec) { run(std::vector{spec}); }
  // One launch of each in turn, so that the machine's drift falls on all alike.
  void run_interleaved(const std::vector<RunSpec>& specs);

  [[nodiscard]] double remaining_s() const;
  void end_by(double deadline_s) { deadline_s_ = std::min(deadline_s_, deadline_s); }
  [[nodiscard]] const Result& result() const { return result_; }
  // The name under which a host was listed, given the one that results know it by.
  [[nodiscard]] std::string listed_name(const std::string& own_name) const {
    return roll_call_.listed_name(own_name);
  }

 private:
  Strings usable_hosts(const RunSpec& spec, Collector& collector);
  void launch_once(const RunSpec& spec, const Strings& hosts, Collector& collector);

  Launcher launcher_;
  double deadline_s_;
  Result& result_;
  Progress progress_;
  RollCall roll_call_{launcher_};
};

}  // namespace hopscope
