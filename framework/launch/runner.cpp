#include "launch/runner.hpp"

#include "common/process.hpp"
#include "launch/collector.hpp"
#include "protocol/node_type.hpp"

#include <deque>

namespace hopscope {
namespace {

// Less than this cannot start a launch and still stop it in time.
constexpr double kLeastUsefulS = 2.3;
// A healthy host may need this long to start a process, so less proves nothing against it.
constexpr double kLeastPatienceS = 3;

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

bool Runner::can_call_roll(const Job& like) const {
  return !interrupted() && remaining_s() / 3 >= std::min(like.deadlines.startup_s, kLeastPatienceS);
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

bool Runner::none_answers(const Strings& hosts) const {
  return std::ranges::all_of(hosts, [&](const std::string& host) {
    return answers_.contains(host) && answers_.at(host).host.empty();
  });
}

Strings Runner::usable_hosts(const RunSpec& spec, Collector& collector) {
  if (!spec.hosts.empty() && can_call_roll(spec.job)) call_roll(spec.hosts, spec.job);
  if (interrupted()) return spec.hosts;
  Strings usable;
  for (const std::string& listed : spec.hosts) {
    if (!answers_.contains(listed)) {
      usable.push_back(listed);
      continue;
    }
    const Answer& answer = answers_[listed];
    // A launcher that is missing, or that starts nothing anywhere, is no host's fault.
    if (answer.reason.starts_with("cannot start ") || (spec.hosts.size() > 1 && none_answers(spec.hosts))) {
      collector.add_outcome("", Status::failed, "no host could be started: " + answer.reason);
      break;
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

void Runner::run(const std::vector<RunSpec>& specs) {
  const size_t first = result_.runs.size();
  run_interleaved(specs);
  Strings answered;
  for (const auto& [listed, answer] : answers_) {
    if (!answer.host.empty()) answered.push_back(listed);
  }
  for (size_t i = 0; i < specs.size(); ++i) {
    const RunSpec& spec = specs[i];
    Run& run = result_.runs[first + i];
    if (spec.hosts.size() < 2 || run.status <= Status::failed || !can_call_roll(spec.job)) continue;
    const Strings lost = call_roll_again(spec, answered);
    if (lost.empty()) continue;
    if (spans_hosts(spec)) {
      run.name += " [until a host was lost]";
      run.experiment = {{"of", spec.name}, {"role", "abandoned"}};
      run_interleaved({spec});
      continue;
    }
    for (const std::string& host : lost)
      run.facts.push_back({{"kind", "unreachable"}, {"host", host}, {"reason", answers_[host].reason}});
  }
}

Strings Runner::call_roll_again(const RunSpec& spec, const Strings& answered) {
  std::erase_if(answers_, [&](const auto& entry) {
    return has(spec.hosts, entry.first) && !entry.second.host.empty();
  });
  call_roll(spec.hosts, spec.job);
  if (interrupted() || none_answers(spec.hosts)) return {};
  Strings lost = spec.hosts;
  std::erase_if(
      lost, [&](const std::string& host) { return !has(answered, host) || !answers_[host].host.empty(); });
  return lost;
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
