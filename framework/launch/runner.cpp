#include "launch/runner.hpp"

#include "common/process.hpp"
#include "launch/collector.hpp"
#include "protocol/node_type.hpp"

#include <deque>

namespace hopscope {
namespace {

// Less than this cannot start a launch and still stop it in time.
constexpr double kLeastUsefulS = 2.3;

Launch roll_call(Strings hosts, const Job& like, double patience_s) {
  Job job{.ranks = std::ssize(hosts), .hosts = std::ssize(hosts), .node_types = like.node_types};
  job.deadlines = {patience_s, 0, 1};
  return {job, std::move(hosts)};
}

}  // namespace

double Runner::remaining_s() const { return deadline_s_ - clock_s() - kLeastUsefulS; }

std::string Runner::listed_name(const std::string& own_name) const {
  for (const auto& [listed, answer] : answers_) {
    if (answer.host.text("name") == own_name) return listed;
  }
  return own_name;
}

// A dead host hangs any launch that includes it. So hosts are first tried together, which is all
// that a healthy cluster needs, and those that did not answer to their name are then tried alone.
void Runner::call_roll(const Strings& hosts, const Job& like) {
  const auto unknown = [&] {
    Strings names = hosts;
    std::erase_if(names, [&](const std::string& name) { return answers_.contains(name); });
    return names;
  };
  const auto ignore = [](const std::string&, const Object&) {};
  const double patience_s = std::min(like.deadlines.startup_s, remaining_s() / 3);
  if (const Strings names = unknown(); names.size() > 1) {
    const auto reports = execute({roll_call(names, like, patience_s / 6)}, launcher_, deadline_s_, ignore);
    for (const auto& [rank, report] : reports.front().ranks) {
      const Object& host = report.hello.object("host");
      const auto listed = std::ranges::find_if(names, [&](const std::string& name) {
        return name.substr(0, name.find('.')) == host.text("name");
      });
      if (listed != names.end()) answers_[*listed] = {host, ""};
    }
  }
  const Strings names = unknown();
  std::vector<Launch> launches;
  for (const std::string& name : names) launches.push_back(roll_call({name}, like, patience_s));
  const auto reports = execute(launches, launcher_, deadline_s_, ignore);
  for (size_t i = 0; i < names.size() && !interrupted(); ++i) {
    const Strings printed = split(reports[i].output, "\n");
    const std::string reason = !printed.empty()                       ? printed.front()
                               : reports[i].status == Status::timeout ? "no answer in time"
                                                                      : reports[i].reason;
    answers_[names[i]] = reports[i].ranks.empty()
                             ? Answer{{}, reason}
                             : Answer{reports[i].ranks.begin()->second.hello.object("host"), ""};
  }
}

Strings Runner::usable_hosts(const RunSpec& spec, Collector& collector) {
  if (spec.hosts.empty() || interrupted() || remaining_s() <= 0) return spec.hosts;
  call_roll(spec.hosts, spec.job);
  if (interrupted()) return spec.hosts;
  Strings usable;
  for (const std::string& listed : spec.hosts) {
    const Answer& answer = answers_[listed];
    if (answer.reason.starts_with("cannot start ")) {
      collector.add_outcome("", Status::failed, answer.reason);  // the launcher is missing: no host's fault
      continue;
    }
    if (answer.host.empty()) {
      collector.add_fact({{"kind", "unreachable"}, {"host", listed}, {"reason", answer.reason}});
      continue;
    }
    merge_host(result_.hosts, answer.host);
    const std::string& name = answer.host.text("name");
    const NodeType node = node_type_of(answer.host, spec.job.node_types);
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
  for (const Round& round : plan_rounds(spec, hosts)) {
    if (interrupted()) return collector.add_outcome("", Status::failed, "interrupted");
    if (remaining_s() <= 0)
      return collector.add_outcome("", Status::timeout, "the overall budget ran out before it could start");
    collector.begin_round(round.ranks);
    progress_(spec, collector.points());
    const auto on_record = [&](const std::string& host, const Object& record) {
      collector.add_record(host, record);
      progress_(spec, collector.points());
    };
    for (const LaunchReport& report : execute(round.launches, launcher_, deadline_s_, on_record))
      collector.add_report(report);
  }
}

void Runner::run(const RunSpec& spec) {
  run_interleaved({spec});
  const Run& run = result_.runs.back();
  if (spec.hosts.size() < 2 || run.status <= Status::failed || interrupted() || remaining_s() <= 0) return;
  const auto answering = [&] {
    return std::ranges::count_if(answers_, [](const auto& entry) { return !entry.second.host.empty(); });
  };
  const auto before = answering();
  for (const std::string& host : spec.hosts) {
    if (!answers_[host].host.empty()) answers_.erase(host);
  }
  call_roll(spec.hosts, spec.job);
  if (answering() == before || interrupted()) return;
  if (spec.job.mpi && !spec.plugin.manifest.flag("per_node")) {
    result_.runs.back().name += " [until a host was lost]";
    result_.runs.back().experiment = {{"of", spec.name}, {"role", "abandoned"}};
    return run_interleaved({spec});
  }
  for (const std::string& host : spec.hosts) {
    if (answers_[host].host.empty())
      result_.runs.back().facts.push_back(
          {{"kind", "unreachable"}, {"host", host}, {"reason", answers_[host].reason}});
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
    if (spec.job.mpi && !spec.plugin.manifest.flag("per_node") && spec.hosts.size() > 1 &&
        run.hosts.size() == 1) {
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
