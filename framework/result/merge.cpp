#include "result/merge.hpp"

#include <map>
#include <tuple>

namespace hopscope {
namespace {

bool same_limits(const Run& a, const Run& b) {
  const auto terms = [](const Expectation& limit) {
    return std::tie(limit.test, limit.metric, limit.unit, limit.at, limit.min, limit.max, limit.within_fleet,
                    limit.node_type);
  };
  // A run has none where its node type turns it off.
  const auto is_idle = [](const Run& run) { return run.expectations.empty() && run.measurements.empty(); };
  return is_idle(a) || is_idle(b) || std::ranges::equal(a.expectations, b.expectations, {}, terms, terms);
}

// Whether two runs are one, done on different hosts, as when each node writes a result of its own.
bool are_one(const Run& a, const Run& b) {
  const auto is_by_host = [](const Run& run) {
    return run.source != Source::imported &&
           (!is_experiment(run) || run.experiment.text("role") == "recheck") &&
           (run.measurements.empty() || !host_of(run, run.measurements.front().at).empty());
  };
  return a.plugin == b.plugin && a.source == b.source && a.params == b.params && a.settings == b.settings &&
         is_by_host(a) && is_by_host(b) && same_limits(a, b) &&
         std::ranges::find_first_of(a.hosts, b.hosts) == a.hosts.end();
}

// Writes into figures and findings the host that went without saying while it was the only one.
void spell_out_host(Run& run) {
  if (run.hosts.size() != 1) return;
  const std::string& host = run.hosts.front();
  for (Measurement& m : run.measurements) m.at.set("host", host);
  for (Finding& finding : run.findings) finding.at.set("host", host);
  if (run.status != Status::ok && !run.reason.starts_with(host + ": ")) run.reason = host + ": " + run.reason;
}

void fold(Run from, Run& into) {
  spell_out_host(from);
  spell_out_host(into);
  if (into.hosts.empty()) into.environment = from.environment;
  if (!from.hosts.empty() && from.environment != into.environment)
    into.facts.push_back(
        {{"kind", "environment"}, {"host", from.hosts.front()}, {"variables", from.environment}});
  // As within one run, a host that skipped it takes nothing from those that did not.
  if (into.status > Status::skipped && from.status > Status::skipped) {
    into.status = std::max(into.status, from.status);
    if (into.reason.size() < 400) into.reason += "; " + from.reason;
  } else if (into.status == Status::skipped || from.status > Status::skipped) {
    into.status = from.status;
    into.reason = from.reason;
  }
  into.required |= from.required;
  into.duration_s = std::max(into.duration_s, from.duration_s);
  if (into.expectations.empty()) into.expectations = std::move(from.expectations);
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
  std::string suffix;
  const auto has_room = [&](const Run& run) {
    const auto twin = taken.find(run.name + suffix);
    return twin == taken.end() || are_one(into.runs[twin->second], run);
  };
  for (int copy = 2; !std::ranges::all_of(from.runs, has_room); ++copy) suffix = copy_suffix(copy);

  for (Run& run : from.runs) {
    run.name += suffix;
    for (Finding& finding : run.findings) finding.run = run.name;
    if (const std::string of = run.experiment.text("of"); !of.empty() && !suffix.empty()) {
      const std::string about = run.experiment.text("about");
      if (about.starts_with(of + "/")) run.experiment.set("about", of + suffix + about.substr(of.size()));
      run.experiment.set("of", of + suffix);
    }
    if (const auto twin = taken.find(run.name); twin != taken.end()) {
      fold(std::move(run), into.runs[twin->second]);
    } else {
      into.runs.push_back(std::move(run));
    }
  }

  std::erase_if(from.hosts, [&](const Object& host) { return !host_named(into, host.text("name")).empty(); });
  std::ranges::move(from.hosts, std::back_inserter(into.hosts));
  into.assumptions = from.assumptions.merge(into.assumptions);
  std::ranges::move(from.notes, std::back_inserter(into.notes));
}

}  // namespace hopscope
