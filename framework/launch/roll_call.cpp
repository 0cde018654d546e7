#include "launch/roll_call.hpp"

#include "common/hostlist.hpp"
#include "common/process.hpp"
#include "launch/complaint.hpp"
#include "launch/execute.hpp"
#include "protocol/address.hpp"
#include "protocol/node_type.hpp"

namespace hopscope {
namespace {

// A healthy host may need this long to start a process, so less proves nothing against it.
constexpr double kLeastPatienceS = 3;

bool has_time(const RunSpec& spec, double remaining_s) {
  return !interrupted() && remaining_s / 3 >= std::min(spec.job.deadlines.startup_s, kLeastPatienceS);
}

Launch greeting(Strings hosts, double patience_s) {
  Job job{.ranks = std::ssize(hosts), .hosts = std::ssize(hosts)};
  job.deadlines = {patience_s, 0, 1};
  return {job, std::move(hosts)};
}

RollCall::Answer answer_in(const LaunchReport& report) {
  if (!report.ranks.empty()) return {report.ranks.front().hello.object("host")};
  if (!report.was_tried) return {.reason = report.reason, .is_excused = true};
  if (const size_t start = report.output.find(kCannotJoin); start != std::string::npos)
    return {.reason = split(report.output.substr(start), "\n").front(), .is_excused = true};
  const std::string complaint = complaint_in(report.output);
  if (!complaint.empty()) return {.reason = complaint};
  return {.reason = report.status == Status::timeout ? "no answer in time" : report.reason};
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
  const auto ignore = [](const RankReport&, const Object&) {};
  if (const Strings names = untried(spec.hosts); names.size() > 1) {
    const auto reports = execute({greeting(names, patience_s / 6)}, launcher_, deadline_s, ignore);
    for (const RankReport& report : reports.front().ranks) {
      const Object& host = report.hello.object("host");
      // srun orders the hosts itself, but tells each its name. mpiexec goes down the list.
      const auto listed = by_slurm()
                              ? std::ranges::find(names, host.text("name"))
                              : names.begin() + std::clamp<ptrdiff_t>(report.rank, 0, std::ssize(names));
      if (listed != names.end() && (by_slurm() || is_name_of(*listed, hostname_of(host))))
        answers_[*listed] = {host};
    }
  }

  const Strings names = untried(spec.hosts);
  std::vector<Launch> launches;
  for (const std::string& name : names) launches.push_back(greeting({name}, patience_s));
  const auto reports = execute(launches, launcher_, deadline_s, ignore);
  for (size_t i = 0; i < names.size() && !interrupted(); ++i) answers_[names[i]] = answer_in(reports[i]);
  if (!by_slurm()) name_hosts(spec.hosts);

  // A lone host that fails is only to blame if the launcher works. srun says what is wrong by itself.
  if (spec.hosts.size() != 1 || reports.empty() || !reports.front().ranks.empty()) return;
  launcher_works_ = by_slurm()
                        ? reports.front().status == Status::timeout
                        : !execute({greeting({"localhost"}, patience_s)}, launcher_, deadline_s, ignore)
                               .front()
                               .ranks.empty();
}

// A host goes by the name that it was listed under, which is the one that the site knows. The short
// form of its own will do if that says as much.
void RollCall::name_hosts(const Strings& hosts) {
  std::map<std::string, Strings> hostnames_like;
  for (const auto& [listed, answer] : answers_)
    add_once(hostnames_like[short_name(hostname_of(answer.host))], hostname_of(answer.host));
  std::map<std::string, std::string> first_to_reach;
  for (const std::string& listed : hosts) {
    if (answer_of(listed) == nullptr || answer_of(listed)->host.empty()) continue;
    Answer& answer = answers_[listed];
    const std::string hostname = hostname_of(answer.host);
    const std::string own = short_name(hostname);
    const bool says_as_much = has({"localhost", lower(own), lower(hostname)}, lower(listed));
    const std::string& name = says_as_much && hostnames_like[own].size() == 1 ? own : listed;
    answer.host.set("name", name);
    if (name != hostname) answer.host.set("hostname", hostname);
    const auto [first, is_new] = first_to_reach.try_emplace(hostname, listed);
    answer.twin = is_new ? "" : first->second;
  }
}

Object RollCall::names_for(const Strings& hosts) const {
  std::vector<Member> names;
  for (const std::string& listed : by_slurm() ? Strings{} : hosts) {
    const Answer* answer = answer_of(listed);
    if (answer != nullptr && answer->host.text("name") != short_name(hostname_of(answer->host)))
      names.push_back({hostname_of(answer->host), answer->host.text("name")});
  }
  return Object(std::move(names));
}

Strings RollCall::call_again(const RunSpec& spec, double remaining_s, const Strings& answered) {
  if (!has_time(spec, remaining_s)) return {};
  std::erase_if(answers_, [&](const auto& entry) {
    return has(spec.hosts, entry.first) && !entry.second.host.empty();
  });
  call(spec, remaining_s);
  if (interrupted() || blames_launcher(spec.hosts)) return {};
  Strings lost = spec.hosts;
  std::erase_if(lost, [&](const std::string& host) {
    return !has(answered, host) || !answers_[host].host.empty() || answers_[host].is_excused;
  });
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
    return answer != nullptr && answer->host.empty() && (hosts.size() > 1 || !launcher_works_);
  });
}

std::string RollCall::listed_name(const std::string& own_name) const {
  for (const auto& [listed, answer] : answers_) {
    if (answer.host.text("name") == own_name) return listed;
  }
  return own_name;
}

}  // namespace hopscope
