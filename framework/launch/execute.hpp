// Starts launchers, reads their workers' records and holds the last deadline.
#pragma once

#include "common/process.hpp"
#include "plan/plan.hpp"

#include <functional>
#include <map>

namespace hopscope {

// Less than this before its deadline, a launch cannot be started and still be stopped in time.
constexpr double kStoppingS = 2.3;

struct RankReport {
  int64_t rank = 0;
  Object hello = {};
  Object end = {};       // empty if the worker was cut off
  size_t failed_as = 0;  // in an MPI job: 1 if it was the first to fail, and so on; 0 if it did not
  Tail output = {};      // of the plugin
  Tail last_words = {};  // what it has printed in its latest test or phase

  [[nodiscard]] const std::string& host() const { return hello.object("host").text("name"); }
};

struct LaunchReport {
  std::vector<RankReport> ranks = {};  // those that said hello, in order
  Status status = Status::ok;          // of the launch itself, apart from what its ranks say
  std::string reason = {};
  bool was_tried = true;          // false if hopscope itself could not set the launch up
  std::string output = {};        // the start of what the launcher printed
  std::string early_output = {};  // the part from before any rank failed, which may tell why
};

// Gets each record between a rank's hello and its end.
using RecordHandler = std::function<void(const RankReport& sender, const Object& record)>;

// Runs the launches side by side and returns by `deadline_s`, on clock_s(), leaving no process behind.
std::vector<LaunchReport> execute(const std::vector<Launch>& launches, const Launcher& launcher,
                                  double deadline_s, const RecordHandler& on_record);

}  // namespace hopscope
