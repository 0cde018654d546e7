#include "result/merge.hpp"

#include <map>
#include <set>

namespace hopscope {
namespace {

// Whether two runs are one, done on different hosts, as when each node writes a result of its own.
bool are_one(const Run& a, const Run& b) {
  const auto is_by_host = [](const Run& run) {
    return run.source != Source::imported && !run.hosts.empty() &&
           (!is_experiment(run) || run.experiment.text("role") == "recheck") &&
           (run.measurements.empty() || !host_of(run, run.measurements.front().at).empty());
  };
  return a.plugin == b.plugin && a.source == b.source && a.params == b.params && a.settings == b.settings &&
         is_by_host(a) && is_by_host(b) && std::ranges::find_first_of(a.hosts, b.hosts) == a.hosts.end();
}

// Writes into figures and findings the host that went without saying while it was the only one.
void spell_out_host(Run& run) {
  if (run.hosts.size() != 1) return;
  const std::string& host = run.hosts.front();
  for (Measurement& m : run.measurements) m.at.set("host", host);
  for (Finding& finding : run.findings) finding.at.set("host", host);
  if (run.status != Status::ok) run.reason = host + ": " + run.reason;
}

void fold(Run from, Run& into) {
  spell_out_host(from);
  spell_out_host(into);
  if (from.environment != into.environment)
    into.facts.push_back(
        {{"kind", "environment"}, {"host", from.hosts.front()}, {"variables", from.environment}});
  // As within one run, a host that skipped it takes nothing from those that did not.
  if (into.status == Status::skipped || from.status > std::max(into.status, Status::skipped)) {
    into.status = from.status;
    into.reason = from.reason;
  }
  into.required |= from.required;
  into.duration_s = std::max(into.duration_s, from.duration_s);
  std::set<std::string> origins;
  for (const Expectation& limit : into.expectations) origins.insert(limit.origin);
  std::ranges::copy_if(from.expectations, std::back_inserter(into.expectations),
                       [&](const Expectation& limit) { return !origins.contains(limit.origin); });
  const auto append = [](auto& items, auto& to) { std::ranges::move(items, std::back_inserter(to)); };
  append(from.hosts, into.hosts);
  append(from.facts, into.facts);
  append(from.findings, into.findings);
  append(from.measurements, into.measurements);
}

}  // namespace

void merge(Result from, Result& into) {
  if (into.runs.empty() && !from.created.empty()) into.created = from.created;
  std::map<std::string, size_t> taken;
  for (size_t i = 0; i < into.runs.size(); ++i) taken.try_emplace(into.runs[i].name, i);
  const bool folds = std::ranges::all_of(from.runs, [&](const Run& run) {
    return !taken.contains(run.name) || are_one(into.runs[taken[run.name]], run);
  });
  std::string suffix;
  for (int copy = 2;
       !folds &&
       std::ranges::any_of(from.runs, [&](const Run& run) { return taken.contains(run.name + suffix); });
       ++copy)
    suffix = copy_suffix(copy);
  for (Run& run : from.runs) {
    if (folds && taken.contains(run.name)) {
      Run& twin = into.runs[taken[run.name]];
      fold(std::move(run), twin);
      continue;
    }
    run.name += suffix;
    for (Finding& finding : run.findings) finding.run = run.name;
    if (const std::string of = run.experiment.text("of"); !of.empty() && !suffix.empty()) {
      const std::string about = run.experiment.text("about");
      if (about.starts_with(of + "/")) run.experiment.set("about", of + suffix + about.substr(of.size()));
      run.experiment.set("of", of + suffix);
    }
    into.runs.push_back(std::move(run));
  }
  std::set<std::string> hosts;
  for (const Object& host : into.hosts) hosts.insert(host.text("name"));
  std::ranges::copy_if(from.hosts, std::back_inserter(into.hosts),
                       [&](const Object& host) { return hosts.insert(host.text("name")).second; });
  into.assumptions = from.assumptions.merge(into.assumptions);
  std::ranges::move(from.notes, std::back_inserter(into.notes));
}

}  // namespace hopscope
