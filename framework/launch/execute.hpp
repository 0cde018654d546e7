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
  Object hello = {};
  Object end = {};   // empty if the worker was cut off
  Tail output = {};  // of the plugin
};

struct LaunchReport {
  std::map<int, RankReport> ranks = {};  // those that said anything
  Status status = Status::ok;            // of the launch itself, apart from what its ranks say
  std::string reason = {};
  std::string output = {};  // the end of what the launcher printed
};

// Gets each record between a rank's hello and its end, with the name of the host that sent it.
using RecordHandler = std::function<void(const std::string& host, const Object& record)>;

// Runs the launches side by side and returns by `deadline_s`, on clock_s(), leaving no process behind.
std::vector<LaunchReport> execute(const std::vector<Launch>& launches, const Launcher& launcher,
                                  double deadline_s, const RecordHandler& on_record);

}  // namespace hopscope
