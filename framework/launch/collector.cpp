#include "launch/collector.hpp"

#include "common/hostlist.hpp"
#include "launch/complaint.hpp"
#include "result/names.hpp"
#include "result/store.hpp"

namespace hopscope {
namespace {

Object settings_of(const RunSpec& spec) {
  const Job& job = spec.job;
  Object settings{{"launches", spec.launches},
                  {"precision", job.rule.precision},
                  {"point_budget_s", job.rule.point_budget_s},
                  {"min_samples", job.rule.min_samples},
                  {"verify", job.verify},
                  {"timeout_s", job.deadlines.measuring_s}};
  if (!spec.plugin.mpi.empty()) settings.set("mpi", spec.plugin.mpi);
  if (!spec.ranks.empty()) settings.set("ranks", List(spec.ranks.begin(), spec.ranks.end()));
  if (spec.ranks_per_node > 0) settings.set("ranks_per_node", spec.ranks_per_node);
  if (!spec.job.network_model.empty()) settings.set("simulate", spec.job.network_model);
  return settings;
}

bool was_stopped(const RankReport& rank) { return rank.end.text("reason").starts_with(kStoppedFromOutside); }

// One rank's fault stops the others, whose fates then tell nothing.
bool is_cause(const RankReport& rank) {
  return choice_in<Status>(rank.end, "status") > Status::skipped && !was_stopped(rank);
}

// It said what was wrong, and the launcher stopped or killed it before it could end.
bool has_aborted(const RankReport& rank) {
  return (rank.end.empty() || was_stopped(rank)) && complains(rank.last_words.text());
}

// The ranks of an MPI job whose fates explain its end, first to fail first. When a worker has had to end its
// probe, other ranks' MPI may crash on the lost connection, which is no fault of theirs.
std::vector<const RankReport*> causes_in(const LaunchReport& report) {
  std::vector<const RankReport*> causes;
  for (const RankReport& rank : report.ranks) {
    if (is_cause(rank)) causes.push_back(&rank);
  }
  std::ranges::sort(causes, {}, &RankReport::failed_as);
  const auto has_crashed = [](const RankReport* rank) {
    return choice_in<Status>(rank->end, "status") == Status::crashed;
  };
  if (!causes.empty() && !has_crashed(causes.front())) std::erase_if(causes, has_crashed);
  return causes;
}

std::string with_quote(const std::string& reason, const std::string& speaker, const std::string& output) {
  const std::string complaint = complaint_in(output);
  return complaint.empty() ? reason : fmt::format("{} ({} printed: {})", reason, speaker, complaint);
}

std::string reason_of(const RankReport& rank, const LaunchReport& report, bool mpi) {
  const auto status = choice_in<Status>(rank.end, "status");
  std::string reason = rank.end.text("reason");
  if (status != Status::crashed && status != Status::timeout) return reason;
  if (mpi && status == Status::crashed) reason = fmt::format("rank {}: {}", rank.rank, reason);
  // Open MPI has the launcher print a rank's complaint, which may come after the rank has gone.
  const std::string& launchers = status == Status::crashed ? report.output : report.early_output;
  if (mpi && rank.last_words.text().empty() && complains(launchers))
    return with_quote(reason, "the launcher", launchers);
  return with_quote(reason, "it", rank.last_words.text());
}

// For a launch that failed although no rank did.
std::string reason_of(const LaunchReport& report) {
  if (report.reason == "interrupted") return report.reason;
  const std::string reason = report.reason.empty() ? "the launcher stopped the job" : report.reason;
  auto speaker = std::ranges::find_if(report.ranks, has_aborted);
  if (speaker == report.ranks.end() && !complains(report.output))
    speaker = std::ranges::find_if(report.ranks,
                                   [](const RankReport& rank) { return !rank.last_words.text().empty(); });
  if (speaker == report.ranks.end()) return with_quote(reason, "it", report.output);
  return with_quote(reason, fmt::format("rank {}", speaker->rank), speaker->last_words.text());
}

}  // namespace

void merge_host(std::vector<Object>& hosts, const Object& host) {
  const auto found = std::ranges::find_if(
      hosts, [&](const Object& known) { return known.text("name") == host.text("name"); });
  (found == hosts.end() ? hosts.emplace_back() : *found).merge(host);
}

Collector::Collector(const RunSpec& spec, std::vector<Object>& hosts)
    : spec_(spec),
      hosts_(hosts),
      run_{.name = spec.name,
           .plugin = spec.plugin.name,
           .plugin_version = spec.plugin.manifest.text("version"),
           .source = spec.plugin.manifest.flag("simulated") || !spec.job.network_model.empty()
                         ? Source::simulated
                         : Source::measured,
           .params = spec.job.params,
           .settings = settings_of(spec),
           .experiment = spec.experiment,
           .expectations = spec.expectations},
      per_host_(!spans_hosts(spec)),
      metrics_(metrics_of(spec.plugin.manifest)),
      points_(spec.launches > 1) {}

void Collector::begin_round(int64_t ranks) {
  ranks_ = ranks;
  points_.begin_round();
  mpi_shutdown_s_.clear();
}

void Collector::add_fact(Object fact) {
  if (known_.insert(fact.key()).second) run_.facts.push_back(std::move(fact));
}

void Collector::add_plugins_fact(const std::string& host, const Object& fact) {
  if (fact.text("kind") == "variable" && fact.has("name")) {
    set_by_plugin_[host].set(fact.text("name"), fact.text("value"));
  } else if (fact.text("kind") == "shutdown" && fact.number("time_s")) {
    mpi_shutdown_s_[per_host_ ? host : ""] = *fact.number("time_s");
  } else {
    add_fact(Object{{"kind", ""}, {"host", host}}.merge(fact));
  }
}

void Collector::add_record(const std::string& host, const Object& record) {
  const Object& fact = record.object("fact");
  if (record.text("type") == "point" ||
      has({"skipped_test", "corruption", "stall", "incomplete"}, fact.text("kind")))
    heard_.insert({per_host_ ? host : "", fact.empty() ? record.text("test") : fact.text("test")});
  if (record.text("type") == "point") add_point(host, record);
  if (record.text("type") == "fact") add_plugins_fact(host, fact);
  if (record.text("type") == "finding") {
    Finding finding = finding_from(record.object("finding"));
    if (spec_.hosts.size() > 1 && !finding.at.has("host")) finding.at.set("host", host);
    finding.run = run_.name;
    if (known_.insert(finding.id + finding.at.key()).second) run_.findings.push_back(std::move(finding));
  }
}

void Collector::add_point(const std::string& host, const Object& record) try {
  Measurement m = measurement_in(record, metrics_);
  if (per_host_ && spec_.hosts.size() > 1) m.at.set("host", host);
  if (spec_.ranks.size() > 1 && !m.at.has("ranks")) m.at.set("ranks", ranks_);
  points_.add(std::move(m));
} catch (const InputError& error) {
  add_outcome(host, Status::failed, error.what());
}

void Collector::add_outcome(const std::string& host, Status status, const std::string& reason,
                            bool disabled) {
  any_enabled_ |= !disabled;
  if (status == Status::ok) ended_well_.insert(per_host_ ? host : "");
  if (status == Status::ok) return;
  if (status != Status::skipped) worst_ = std::max(worst_, status);
  add_fact({{"kind", "outcome"},
            {"host", host},
            {"status", name_of(status)},
            {"reason", reason},
            {"disabled", disabled}});
}

void Collector::add_conditions(const std::string& host, const std::vector<const Object*>& ends) {
  const Object& first = *ends.front();
  const double wall_s = first.number("wall_s").value_or(0);
  if (wall_s <= 0) return;
  // The kernel counts in ticks of 10 ms, and the launcher and this program need a little time too.
  constexpr double kSlackS = 0.05;
  double other_s = first.number("busy_s").value_or(0) - kSlackS;
  for (const Object* end : ends) other_s -= end->number("own_cpu_s").value_or(0);
  Object fact{{"kind", "conditions"},
              {"host", host},
              {"ranks", ranks_},
              {"cpus", first.integer("cpus")},
              {"other_load_cpus", std::max(0.0, other_s) / wall_s},
              {"stolen_cpus", std::max(0.0, first.number("stolen_s").value_or(0) - 0.01) / wall_s}};
  fact.merge(first.object("phases"));
  for (const Object* end : ends) fact.merge(end->only({"core_distance_s"}));
  // The phase also holds the plugin's own cleaning up, and its waiting for other ranks.
  if (const auto timed = mpi_shutdown_s_.find(per_host_ ? host : ""); timed != mpi_shutdown_s_.end())
    fact.set("shutdown_s", timed->second);
  run_.facts.push_back(std::move(fact));
}

void Collector::add_host(const RankReport& rank) {
  const Object& host = rank.hello.object("host");
  // One rank on each host describes it, and that need not be the first.
  if (host.has("topology") || !known_hosts_.contains(rank.host())) merge_host(hosts_, host);
  if (known_hosts_.insert(rank.host()).second) run_.hosts.push_back(rank.host());
  const Object environment = Object(rank.hello.object("environment")).merge(set_by_plugin_[rank.host()]);
  if (run_.hosts.size() == 1) run_.environment = environment;
  if (environment != run_.environment)
    add_fact({{"kind", "environment"}, {"host", rank.host()}, {"variables", environment}});
}

// Ranks mostly print the same, so one speaks for its host, apart from those that failed.
void Collector::add_output(const LaunchReport& report) {
  constexpr int kMostFailedOnHost = 4;
  std::map<std::string, int> kept_on;
  const auto keep = [&](const RankReport& rank, int most_on_host) {
    if (rank.output.text().empty() || kept_on[rank.host()] >= most_on_host) return;
    ++kept_on[rank.host()];
    add_fact({{"kind", "output"}, {"host", rank.host()}, {"rank", rank.rank}, {"text", rank.output.text()}});
  };
  for (const RankReport& rank : report.ranks) {
    if (is_cause(rank) || has_aborted(rank)) keep(rank, kMostFailedOnHost);
  }
  for (const RankReport& rank : report.ranks) keep(rank, 1);
  const bool has_failed = report.status != Status::ok || std::ranges::any_of(report.ranks, is_cause);
  if (has_failed && !trim(report.output).empty())
    add_fact({{"kind", "output"},
              {"host", ""},
              {"from", "launcher"},
              {"text", trim(report.output).substr(0, 4000)}});
}

void Collector::add_report(const LaunchReport& report) {
  const bool mpi = spec_.job.mpi;
  std::vector<const RankReport*> telling = mpi ? causes_in(report) : std::vector<const RankReport*>{};
  const bool has_cause = !telling.empty();
  // A launcher may answer an abort with SIGTERM, and then every worker reports only that it was stopped.
  const bool was_aborted = mpi && !has_cause && std::ranges::any_of(report.ranks, has_aborted);
  for (const RankReport& rank : report.ranks) {
    add_host(rank);
    if (!rank.end.empty() && !has_cause && !was_aborted) telling.push_back(&rank);
    if (rank.end.empty() && !mpi)
      add_outcome(rank.host(), std::max(report.status, Status::failed), report.reason);
  }
  std::map<std::string, std::vector<const Object*>> ends_by_host;
  std::unordered_set<std::string> told;
  for (const RankReport* rank : telling) {
    ends_by_host[rank->host()].push_back(&rank->end);
    if (!told.insert(rank->host() + rank->end.text("reason")).second) continue;
    add_outcome(rank->host(), choice_in<Status>(rank->end, "status"), reason_of(*rank, report, mpi),
                rank->end.flag("disabled"));
  }
  add_output(report);
  for (const auto& [host, ends] : ends_by_host) add_conditions(host, ends);
  if (was_aborted || (report.status != Status::ok && !has_cause))
    add_outcome("", report.status != Status::ok ? report.status : Status::crashed, reason_of(report));
}

// A test that ends well with nothing to show would otherwise pass for one that found nothing wrong.
void Collector::note_silent_tests() {
  for (const std::string& test : spec_.job.tests) {
    Strings silent;
    for (const std::string& host : ended_well_) {
      if (!heard_.contains({host, test}) && !heard_.contains({host, ""})) silent.push_back(host);
    }
    if (silent.empty()) continue;
    const std::string where = per_host_ && spec_.hosts.size() > 1 ? " on " + compress_hosts(silent) : "";
    add_fact({{"kind", "incomplete"},
              {"what", fmt::format("test {} reported nothing and did not skip{}", test, where)}});
  }
}

Run Collector::finish() {
  run_.measurements = points_.take();
  run_.status = worst_ != Status::ok ? worst_ : !ended_well_.empty() ? Status::ok : Status::skipped;
  if (run_.status == Status::ok) note_silent_tests();
  // What a node type turns off is not asked of that node.
  run_.required = spec_.required && any_enabled_;
  if (!any_enabled_) run_.expectations.clear();
  std::ranges::sort(run_.hosts, natural_less);
  if (per_host_ && spec_.hosts.size() > 1)
    std::ranges::stable_sort(run_.measurements, natural_less,
                             [](const Measurement& m) -> const std::string& { return m.at.text("host"); });

  Strings reasons;
  std::map<std::string, Strings> hosts_of;
  for (const Object* outcome : facts_of(run_, "outcome")) {
    if (choice_in<Status>(*outcome, "status") == Status::skipped && run_.status != Status::skipped) continue;
    add_once(reasons, outcome->text("reason"));
    if (!outcome->text("host").empty()) add_once(hosts_of[outcome->text("reason")], outcome->text("host"));
  }
  for (std::string& reason : reasons) {
    if (spec_.hosts.size() > 1 && hosts_of.contains(reason))
      reason = fmt::format("{}: {}", compress_hosts(hosts_of[reason]), reason);
  }
  reasons.resize(std::min<size_t>(reasons.size(), 4));
  run_.reason = join(reasons, "; ");
  return std::move(run_);
}

}  // namespace hopscope
