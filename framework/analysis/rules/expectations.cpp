// expectation.missed, expectation.unmeasured: a pass means tested and healthy, and a fault means
// missed twice on a quiet node.
#include "analysis/limits.hpp"
#include "analysis/rule.hpp"

#include <map>

namespace hopscope {
namespace {

const Run* recheck_of(const Result& result, const Run& run) {
  const auto found = std::ranges::find_if(result.runs, [&](const Run& other) {
    return other.experiment.text("role") == "recheck" && other.experiment.text("of") == run.name;
  });
  return found != result.runs.end() ? &*found : nullptr;
}

std::string in_words(const Miss& miss, double value) {
  const Measurement& m = *miss.figure;
  return fmt::format("{} {} is {} the limit of {}",
                     describe(m, m.at.without({"host", "path", "buffers", "load", "link_class"})),
                     human(value, m.unit), m.value < miss.bound ? "below" : "above",
                     human(miss.bound, m.unit));
}

class RunVerdict {
 public:
  RunVerdict(const Result& result, const Run& run)
      : result_(result), run_(run), again_(recheck_of(result, run)) {
    for (const Measurement* m : again_ != nullptr ? figures_of(*again_) : Figures{})
      second_[host_of(*again_, m->at) + point_key(*m, {"host"})] = m->value;
  }

  void add(const Miss& miss, LimitCheck& check) {
    const auto second = second_.find(miss.host + point_key(*miss.figure, {"host"}));
    const std::string host = result_.hosts.size() > 1 && !miss.host.empty() ? miss.host + ": " : "";
    if (second == second_.end())
      return check.add_unmeasured(host + in_words(miss, miss.figure->value) + ", and was not measured again");
    if (!miss.is_missed_by(second->second)) return;
    const auto [known, is_new] = disturbance_on_.try_emplace(miss.host);
    if (is_new) known->second = disturbance(*again_, miss.host);
    if (const std::string& why = known->second; !why.empty())
      return check.add_unmeasured(host + in_words(miss, second->second) + ", but " + why);
    Finding& finding = missed_[miss.limit->origin];
    if (finding.summary.empty()) finding.summary = in_words(miss, second->second);
    add_host(finding, miss.host);
    if (miss.figure->at.has("src"))
      finding.links.push_back({miss.figure->at.text("src"), miss.figure->at.text("dst")});
    finding.evidence.push_back(fmt::format("{}{}; the first time it was {}.", host,
                                           in_words(miss, second->second),
                                           human(miss.figure->value, miss.figure->unit)));
  }

  void finish(std::vector<Finding>& findings) {
    for (auto& [origin, finding] : missed_) {
      const size_t count = finding.evidence.size();
      finding.evidence.resize(std::min<size_t>(count, 4));
      findings.push_back({.id = "expectation.missed",
                          .severity = Severity::critical,
                          .confidence = Confidence::confirmed,
                          .summary = "In run " + run_.name + ", " + finding.summary +
                                     (count > 1 ? fmt::format(", and {} more like it", count - 1) : "") +
                                     on_hosts(result_, finding) + ".",
                          .normal = "The limit is set at " + origin + ".",
                          .evidence = finding.evidence,
                          .causes = {{"degraded",
                                      "The hardware or its settings are worse than the limit assumes. Any "
                                      "other finding here may say how.",
                                      "hopscope compare KNOWN-GOOD.json RESULT.json shows what differs.",
                                      "Mend the node, or correct the limit."}},
                          .at = finding.at,
                          .links = finding.links,
                          .run = run_.name});
    }
  }

 private:
  const Result& result_;
  const Run& run_;
  const Run* again_;
  std::unordered_map<std::string, double> second_;
  std::map<std::string, std::string> disturbance_on_;
  std::map<std::string, Finding> missed_;
};

}  // namespace

Diagnosis expectations(const Result& result) {
  Diagnosis diagnosis;
  size_t checked = 0;
  for (const Run& run : result.runs) {
    if (is_experiment(run) || run.expectations.empty()) continue;
    LimitCheck check = check_limits(result, run);
    checked += check.held + check.misses.size();
    RunVerdict verdict(result, run);
    for (const Miss& miss : check.misses) verdict.add(miss, check);
    verdict.finish(diagnosis.findings);
    if (check.unmeasured.empty()) continue;
    diagnosis.findings.push_back(
        {.id = "expectation.unmeasured",
         .severity = Severity::warning,
         .confidence = Confidence::confirmed,
         .summary = fmt::format("in run {}, {}", run.name, join_some(check.unmeasured, 1)),
         .normal = "A limit passes only on a figure, and fails only on two from a quiet node.",
         .causes = {{"not_measured",
                     "The run has no figure with that test, unit and coordinates, or the node was busy.",
                     "hopscope explain --all RESULT.json lists the figures with their coordinates.",
                     "Correct the limit's `at`, or measure again when the node is idle."}},
         .run = run.name});
  }
  if (checked > 0) diagnosis.checked = count_of(checked, "figure") + " against limits";
  return diagnosis;
}

}  // namespace hopscope
