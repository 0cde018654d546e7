#include "launch/roll_call.hpp"

#include "common/hostlist.hpp"
#include "common/process.hpp"
#include "launch/execute.hpp"

namespace hopscope {
namespace {

// A healthy host may need this long to start a process, so less proves nothing against it.
constexpr double kLeastPatienceS = 3;

bool has_time(const RunSpec& spec, double remaining_s) {
  return !interrupted() && remaining_s / 3 >= std::min(spec.job.deadlines.startup_s, kLeastPatienceS);
}

Launch greeting(Strings hosts, const Job& like, double patience_s) {
  Job job{.ranks = std::ssize(hosts), .hosts = std::ssize(hosts), .node_types = like.node_types};
  job.deadlines = {patience_s, 0, 1};
  return {job, std::move(hosts)};
}

RollCall::Answer answer_in(const LaunchReport& report) {
  if (!report.ranks.empty()) return {report.ranks.begin()->second.hello.object("host")};
  const Strings printed = split(report.output, "\n");
  return {.reason = !printed.empty()                   ? printed.front()
                    : report.status == Status::timeout ? "no answer in time"
                                                       : report.reason,
          .launcher_missing = report.launcher_missing};
}

}  // namespace

Strings RollCall::untried(Strings hosts) const {
  std::erase_if(hosts, [&](const std::string& name) { return answers_.contains(name); });
  return hosts;
}

// Hosts are first tried together, which is all that a healthy cluster needs, and those that did not
// answer to their name are then tried alone.
void RollCall::call(const RunSpec& spec, double remaining_s) {
  if (!has_time(spec, remaining_s)) return;
  const double patience_s = std::min(spec.job.deadlines.startup_s, remaining_s / 3);
  const double deadline_s = clock_s() + remaining_s + kStoppingS;
  const auto ignore = [](const std::string&, const Object&) {};
  if (const Strings names = untried(spec.hosts); names.size() > 1) {
    std::map<std::string, std::string> listed;
    for (const std::string& name : names) listed.try_emplace(short_name(name), name);
    const auto reports = execute({greeting(names, spec.job, patience_s / 6)}, launcher_, deadline_s, ignore);
    for (const auto& [rank, report] : reports.front().ranks) {
      const Object& host = report.hello.object("host");
      if (listed.contains(host.text("name"))) answers_[listed[host.text("name")]] = {host};
    }
  }

  const Strings names = untried(spec.hosts);
  std::vector<Launch> launches;
  for (const std::string& name : names) launches.push_back(greeting({name}, spec.job, patience_s));
  const auto reports = execute(launches, launcher_, deadline_s, ignore);
  for (size_t i = 0; i < names.size() && !interrupted(); ++i) answers_[names[i]] = answer_in(reports[i]);
}

Strings RollCall::call_again(const RunSpec& spec, double remaining_s, const Strings& answered) {
  if (!has_time(spec, remaining_s)) return {};
  std::erase_if(answers_, [&](const auto& entry) {
    return has(spec.hosts, entry.first) && !entry.second.host.empty();
  });
  call(spec, remaining_s);
  if (interrupted() || blames_launcher(spec.hosts)) return {};
  Strings lost = spec.hosts;
  std::erase_if(
      lost, [&](const std::string& host) { return !has(answered, host) || !answers_[host].host.empty(); });
  return lost;
}

const RollCall::Answer* RollCall::answer_of(const std::string& listed) const {
  const auto found = answers_.find(listed);
  return found != answers_.end() ? &found->second : nullptr;
}

Strings RollCall::answered() const {
  Strings names;
  for (const auto& [listed, answer] : answers_) {
    if (!answer.host.empty()) names.push_back(listed);
  }
  return names;
}

bool RollCall::blames_launcher(const Strings& hosts) const {
  return !hosts.empty() && std::ranges::all_of(hosts, [&](const std::string& host) {
    const Answer* answer = answer_of(host);
    return answer != nullptr && answer->host.empty() && (hosts.size() > 1 || answer->launcher_missing);
  });
}

std::string RollCall::listed_name(const std::string& own_name) const {
  for (const auto& [listed, answer] : answers_) {
    if (answer.host.text("name") == own_name) return listed;
  }
  return own_name;
}

}  // namespace hopscope
