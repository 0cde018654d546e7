#include "analysis/analysis.hpp"

#include "analysis/rule.hpp"

namespace hopscope {

void analyse(Result& result) {
  // Within a severity, findings keep this order: causes come before their symptoms.
  constexpr std::array kRules{corruption,     unreachable,     hardware,      p2p_broken,  stalled,
                              expectations,   incomplete,      shared_core,   slow_path,   pcie_link,
                              throttled,      slow_everywhere, slow_links,    cliff,       root_bound,
                              size_steps,     invalid_stream,  shared_uplink, p2p_no_gain, copy_bound,
                              best_algorithm, disturbed};
  std::vector<Finding> findings;
  result.checked.clear();
  for (const auto rule : kRules) {
    Diagnosis diagnosis = rule(result);
    std::ranges::move(diagnosis.findings, std::back_inserter(findings));
    if (!diagnosis.checked.empty()) result.checked.push_back(diagnosis.checked);
  }
  for (const Run* run : subjects(result))
    findings.insert(findings.end(), run->findings.begin(), run->findings.end());
  std::ranges::stable_sort(findings, std::greater{}, &Finding::severity);
  result.findings = std::move(findings);
}

}  // namespace hopscope
