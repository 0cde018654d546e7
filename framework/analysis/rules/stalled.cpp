// link.slow: a GPU path hangs or crawls although it does not rest on peer access.
#include "analysis/rule.hpp"

namespace hopscope {
namespace {

std::optional<Finding> stalls_of(const Result& result, const Run& run) {
  Finding finding{
      .id = "link.slow",
      .severity = Severity::critical,
      .confidence = Confidence::confirmed,
      .normal = "Any GPU link moves 1 MiB in well under a millisecond.",
      .causes = {{"link_fault", "The link or the GPU is failing.",
                  "dmesg | grep -iE 'xid|aer'; nvidia-smi -q", "Reseat or replace the card or its riser."}},
      .run = run.name};
  for (const Object* stall : facts_of(run, "stall")) {
    if (stall->flag("peer_access")) continue;
    finding.links.push_back({stall->text("src"), stall->text("dst")});
    add_host(finding, stall->text("host"));
    if (finding.evidence.size() < 3) add_once(finding.evidence, stall->text("what"));
  }
  if (finding.links.empty()) return std::nullopt;
  finding.summary = fmt::format("Copies hang or crawl without peer access{}: {}.", on_hosts(result, finding),
                                link_list(finding.links, " -> "));
  // Contexts take turns on a GPU in slices of milliseconds.
  if (std::ranges::any_of(facts_of(run, "gpu"),
                          [](const Object* gpu) { return gpu->integer("other_processes") > 0; })) {
    finding.severity = Severity::warning;
    finding.confidence = Confidence::possible;
    finding.causes.insert(finding.causes.begin(), {"gpu_busy", "Other processes were using the GPU.",
                                                   "nvidia-smi", "Measure again when it is idle."});
  }
  return finding;
}

}  // namespace

Diagnosis stalled(const Result& result) {
  Diagnosis diagnosis;
  for (const Run* run : subjects(result)) {
    if (const auto finding = stalls_of(result, *run)) diagnosis.findings.push_back(*finding);
  }
  return diagnosis;
}

}  // namespace hopscope
