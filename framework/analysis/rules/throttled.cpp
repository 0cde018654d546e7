// gpu.throttled: the hardware holds a GPU's clocks down.
#include "analysis/rule.hpp"

namespace hopscope {
namespace {

void add_throttling(const Result& result, const Run& run, Diagnosis& diagnosis) {
  Finding finding{.id = "gpu.throttled",
                  .severity = Severity::warning,
                  .confidence = Confidence::confirmed,
                  .normal = "Copies draw too little power to slow a well-cooled GPU.",
                  .causes = {{"cooling_or_power", "The GPU is too hot, or its power supply signals a brake.",
                              "nvidia-smi -q -d PERFORMANCE,TEMPERATURE,POWER",
                              "Check the fans, the airflow and the power cables."}},
                  .run = run.name};
  Strings gpus;
  for (const Object* link : facts_of(run, "pcie_link")) {
    const std::string& why = link->text("throttling");
    if (has({"", "none", "unknown", "power_cap"}, why)) continue;
    gpus.push_back(fmt::format("{} ({})", link->text("endpoint"), why));
    add_host(finding, link->text("host"));
  }
  finding.summary = fmt::format("Clocks are held down{}: {}.", on_hosts(result, finding), join_some(gpus, 4));
  if (!gpus.empty()) diagnosis.findings.push_back(finding);
}

}  // namespace

Diagnosis throttled(const Result& result) {
  Diagnosis diagnosis;
  for (const Run* run : subjects(result)) add_throttling(result, *run, diagnosis);
  return diagnosis;
}

}  // namespace hopscope
