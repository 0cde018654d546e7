#include "analysis/limits.hpp"
#include "common/process.hpp"
#include "investigate/investigate.hpp"
#include "investigate/lab.hpp"

namespace hopscope {

void recheck_misses(const std::vector<RunSpec>& specs, Runner& runner) {
  for (const RunSpec& spec : specs) {
    const Run* run = run_named(runner.result(), spec.name);
    Strings hosts;
    Strings tests;
    for (const Miss& miss : check_limits(runner.result(), *run).misses) {
      add_once(hosts, runner.listed_name(miss.host));
      add_once(tests, miss.figure->test);
    }
    if (tests.empty() || interrupted() || runner.remaining_s() <= 0) continue;
    RunSpec again = as_experiment(spec, "recheck", {{"role", "recheck"}});
    again.job.tests = tests;
    // A figure that spans hosts has no host of its own, and needs them all.
    if (spec.hosts.size() > 1 && !has(hosts, "")) again.hosts = hosts;
    runner.run(again);
  }
}

}  // namespace hopscope
