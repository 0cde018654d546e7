#include "launch/collector.hpp"

#include "common/hostlist.hpp"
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
  if (!spec.ranks.empty()) settings.set("ranks", List(spec.ranks.begin(), spec.ranks.end()));
  if (spec.ranks_per_node > 0) settings.set("ranks_per_node", spec.ranks_per_node);
  if (!spec.job.network_model.empty()) settings.set("simulate", spec.job.network_model);
  return settings;
}

// The line of a program's output most likely to say what went wrong.
std::string telling_line(const std::string& output) {
  Strings lines = split(output, "\n");
  // UCX and Open MPI print a backtrace, whose own frames have "error" in their names.
  std::erase_if(lines,
                [](const std::string& line) { return contains(line, "+0x") || line.starts_with("===="); });
  const auto tells = [](const std::string& line) {
    return std::ranges::any_of(Strings{"error", "cannot", "fail", "abort", "what()", "caught signal"},
                               [&](const std::string& word) { return contains(lower(line), word); });
  };
  const auto found = std::ranges::find_if(lines, tells);
  return lines.empty() ? "" : printable((found != lines.end() ? *found : lines.back()).substr(0, 200));
}

std::string with_output(const std::string& reason, const std::string& output) {
  const std::string line = telling_line(output);
  return line.empty() ? reason : fmt::format("{} (it printed: {})", reason, line);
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
}

void Collector::add_fact(Object fact) {
  if (known_.insert(fact.key()).second) run_.facts.push_back(std::move(fact));
}

void Collector::add_record(const std::string& host, const Object& record) {
  const Object& fact = record.object("fact");
  if (record.text("type") == "point" ||
      has({"skipped_test", "corruption", "stall", "incomplete"}, fact.text("kind")))
    heard_.insert({per_host_ ? host : "", fact.empty() ? record.text("test") : fact.text("test")});
  if (record.text("type") == "point") add_point(host, record);
  if (record.text("type") == "fact") add_fact(Object{{"kind", ""}, {"host", host}}.merge(fact));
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
  run_.facts.push_back(std::move(fact.merge(first.object("phases")).merge(first.only({"core_distance_s"}))));
}

void Collector::add_report(const LaunchReport& report) {
  std::map<std::string, std::vector<const Object*>> ends_by_host;
  // One rank's fault makes the launcher stop the others, whose fates then tell nothing.
  const auto is_cause = [](const RankReport& rank) {
    return choice_in<Status>(rank.end, "status") > Status::skipped &&
           !rank.end.text("reason").starts_with("stopped from outside");
  };
  const bool has_cause = spec_.job.mpi && std::ranges::any_of(report.ranks, [&](const auto& entry) {
                           return is_cause(entry.second);
                         });
  std::unordered_set<std::string> told;
  std::unordered_set<std::string> printing;  // one rank speaks for its host
  std::string printed;
  for (const auto& [number, rank] : report.ranks) {
    const std::string& host = rank.hello.object("host").text("name");
    if (host.empty()) continue;
    merge_host(hosts_, rank.hello.object("host"));
    add_once(run_.hosts, host);
    const Object& environment = rank.hello.object("environment");
    if (run_.hosts.size() == 1) run_.environment = environment;
    if (environment != run_.environment)
      add_fact({{"kind", "environment"}, {"host", host}, {"variables", environment}});
    if (const std::string text = rank.output.text(); !text.empty() && printing.insert(host).second) {
      add_fact({{"kind", "output"}, {"host", host}, {"rank", number}, {"text", text}});
      printed += text + "\n";
    }
    if (rank.end.empty() && !spec_.job.mpi && !has_cause)
      add_outcome(host, std::max(report.status, Status::failed), report.reason);
    if (rank.end.empty() || (has_cause && !is_cause(rank))) continue;
    ends_by_host[host].push_back(&rank.end);
    const auto status = choice_in<Status>(rank.end, "status");
    if (!told.insert(host + rank.end.text("reason")).second) continue;
    const std::string reason = status == Status::crashed || status == Status::timeout
                                   ? with_output(rank.end.text("reason"), rank.output.text())
                                   : rank.end.text("reason");
    add_outcome(
        host, status,
        spec_.job.mpi && status == Status::crashed ? fmt::format("rank {}: {}", number, reason) : reason,
        rank.end.flag("disabled"));
  }
  for (const auto& [host, ends] : ends_by_host) add_conditions(host, ends);
  if (report.status != Status::ok && !has_cause)
    add_outcome(
        "", report.status,
        report.reason == "interrupted" ? report.reason : with_output(report.reason, printed + report.output));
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
