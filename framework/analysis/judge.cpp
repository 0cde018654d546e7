#include "analysis/analysis.hpp"
#include "common/hostlist.hpp"
#include "result/names.hpp"

namespace hopscope {
namespace {

// These say that something was not tested, which is no fault of the machine's.
bool withholds_verdict(const Finding& finding) {
  return finding.id == "expectation.unmeasured" || finding.id == "run.incomplete";
}

Strings missing_evidence(const Result& result) {
  Strings reasons;
  bool any_figure = false;
  for (const Run& run : result.runs) {
    if (is_experiment(run)) continue;
    any_figure |= !run.measurements.empty();
    if (run.status > Status::skipped)
      reasons.push_back(fmt::format("run {} {} ({})", run.name,
                                    run.status == Status::timeout ? "timed out" : name_of(run.status),
                                    run.reason));
    // A required run counts on each host whose node type enables it.
    Strings skipped_on;
    for (const Object* outcome : facts_of(run, "outcome")) {
      if (outcome->text("status") == "skipped" && !outcome->flag("disabled"))
        add_once(skipped_on, outcome->text("host"));
    }
    if (run.required && (run.status == Status::skipped || !skipped_on.empty())) {
      std::erase(skipped_on, "");
      reasons.push_back(fmt::format(
          "the required run {} was skipped{}", run.name,
          run.hosts.size() > 1 && !skipped_on.empty() ? " on " + compress_hosts(skipped_on) : ""));
    }
  }
  // GPUs that are on the bus but have no working driver make their run skip, and must not pass.
  for (const Object& host : result.hosts) {
    const auto on_it = [&](const Object* fact) {
      return fact->text("host") == host.text("name") && !fact->flag("disabled");
    };
    const auto any = [&](const char* kind) {
      return std::ranges::any_of(
          result.runs, [&](const Run& run) { return std::ranges::any_of(facts_of(run, kind), on_it); });
    };
    if (host.object("should_have").integer("gpus") > 0 && any("outcome") && !any("gpu"))
      reasons.push_back(fmt::format("the GPUs of {} were not tested", host.text("name")));
  }
  for (const Finding& finding : result.findings) {
    if (withholds_verdict(finding)) reasons.push_back(finding.summary);
  }
  if (!any_figure) reasons.emplace_back("nothing was measured");
  return reasons;
}

}  // namespace

Judgement judge(const Result& result, Severity fail_on) {
  Judgement judgement{Outcome::at_fault, {}, {}};
  for (const Finding& finding : result.findings) {
    if (finding.severity < fail_on || withholds_verdict(finding)) continue;
    judgement.reasons.push_back(finding.summary);
    add_once(judgement.finding_ids, finding.id);
    const Run* run = run_named(result, finding.run);
    Strings hosts = finding.at.strings("hosts");
    hosts.push_back(run != nullptr ? host_of(*run, finding.at) : finding.at.text("host"));
    hosts.push_back(host_named(result, finding.at.text("endpoint")).text("name"));
    for (const std::string& host : hosts) {
      if (!host.empty()) add_once(judgement.failed_hosts, host);
    }
  }
  if (!judgement.reasons.empty()) return judgement;
  judgement.reasons = missing_evidence(result);
  judgement.outcome = judgement.reasons.empty() ? Outcome::healthy : Outcome::no_verdict;
  return judgement;
}

}  // namespace hopscope
