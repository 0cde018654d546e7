#include "launch/runner.hpp"

#include "common/process.hpp"
#include "launch/collector.hpp"
#include "protocol/node_type.hpp"

#include <deque>

namespace hopscope {

double Runner::remaining_s() const { return deadline_s_ - clock_s() - kStoppingS; }

Strings Runner::usable_hosts(const RunSpec& spec, Collector& collector) {
  if (spec.hosts.empty()) return {};
  roll_call_.call(spec, remaining_s());
  if (interrupted()) return spec.hosts;
  if (roll_call_.blames_launcher(spec.hosts)) {
    collector.add_outcome("", Status::failed,
                          "no host could be started: " + roll_call_.answer_of(spec.hosts.front())->reason);
    return {};
  }
  Strings usable;
  for (const std::string& listed : spec.hosts) {
    const RollCall::Answer* given = roll_call_.answer_of(listed);
    if (given == nullptr) {
      usable.push_back(listed);
      continue;
    }
    const RollCall::Answer& answer = *given;
    if (answer.is_excused) {
      collector.add_outcome(listed, Status::failed, answer.reason);
      continue;
    }
    if (answer.host.empty()) {
      collector.add_fact({{"kind", "unreachable"}, {"host", listed}, {"reason", answer.reason}});
      continue;
    }
    if (!answer.twin.empty()) {
      collector.add_outcome(
          "", Status::failed,
          fmt::format("{} and {} have the same hostname; list each host once", answer.twin, listed));
      continue;
    }
    const std::string& name = answer.host.text("name");
    const NodeType node = node_type_of(answer.host, spec.job.node_types);
    merge_host(result_.hosts, node.label(answer.host));
    if (!node.problem.empty()) {
      collector.add_outcome(name, Status::failed, node.problem);
    } else if (!node.enables(spec.job.plugin)) {
      collector.add_outcome(name, Status::skipped, node.refusal(spec.job.plugin), true);
    } else {
      usable.push_back(listed);
    }
  }
  return usable;
}

void Runner::launch_once(const RunSpec& spec, const Strings& hosts, Collector& collector) {
  for (Round& round : plan_rounds(spec, hosts, launcher_)) {
    for (Launch& launch : round.launches) launch.names = roll_call_.names_for(launch.hosts);
    if (interrupted()) return collector.add_outcome("", Status::failed, "interrupted");
    if (remaining_s() <= 0)
      return collector.add_outcome("", Status::timeout, "the overall budget ran out before it could start");
    collector.begin_round(round.ranks);
    progress_(spec, collector.points());
    const auto on_record = [&](const RankReport& sender, const Object& record) {
      collector.add_record(sender.host(), record);
      progress_(spec, collector.points());
    };
    for (const LaunchReport& report : execute(round.launches, launcher_, deadline_s_, on_record))
      collector.add_report(report);
  }
}

void Runner::run(const std::vector<RunSpec>& specs) {
  const size_t first = result_.runs.size();
  run_interleaved(specs);
  const Strings answered = roll_call_.answered();
  for (size_t i = 0; i < specs.size(); ++i) {
    const RunSpec& spec = specs[i];
    Run& run = result_.runs[first + i];
    if (spec.hosts.size() < 2 || run.status <= Status::failed) continue;
    const Strings lost = roll_call_.call_again(spec, remaining_s(), answered);
    if (lost.empty()) continue;
    if (spans_hosts(spec)) {
      run.name += " [until a host was lost]";
      run.experiment = {{"of", spec.name}, {"role", "abandoned"}};
      run_interleaved({spec});
      continue;
    }
    for (const std::string& host : lost)
      run.facts.push_back(
          {{"kind", "unreachable"}, {"host", host}, {"reason", roll_call_.answer_of(host)->reason}});
  }
}

void Runner::run_interleaved(const std::vector<RunSpec>& specs) {
  struct Active {
    Collector collector;
    Strings hosts = {};
    double duration_s = 0;
    bool stopped = false;
  };
  std::deque<Active> active;
  int64_t most_launches = 0;
  for (const RunSpec& spec : specs) {
    Active& run = active.emplace_back(Active{Collector(spec, result_.hosts)});
    run.hosts = usable_hosts(spec, run.collector);
    run.stopped = run.hosts.empty() && !spec.hosts.empty();
    // With one host left, a network test would measure loopback under a network's name.
    if (spans_hosts(spec) && spec.hosts.size() > 1 && run.hosts.size() == 1) {
      run.collector.add_outcome("", Status::skipped,
                                "it needs two hosts, and only " + run.hosts.front() + " can run it");
      run.stopped = true;
    }
    most_launches = std::max(most_launches, spec.launches);
  }
  for (int64_t launch = 0; launch < most_launches; ++launch) {
    for (size_t i = 0; i < specs.size(); ++i) {
      Active& run = active[i];
      if (run.stopped || launch >= specs[i].launches) continue;
      const double start_s = clock_s();
      const size_t points_before = run.collector.points();
      launch_once(specs[i], run.hosts, run.collector);
      run.duration_s += clock_s() - start_s;
      // Repeating a launch that hung or measured nothing would only multiply the wait.
      run.stopped = run.collector.points() == points_before ||
                    (!run.collector.going_well() && specs[i].hosts.size() <= 1);
    }
  }
  for (Active& run : active) {
    Run& finished = result_.runs.emplace_back(run.collector.finish());
    finished.duration_s = run.duration_s;
    if (finished.status != Status::ok && finished.reason.empty()) {
      finished.status = Status::failed;
      finished.reason = "none of its hosts could be started";
    }
  }
}

}  // namespace hopscope
