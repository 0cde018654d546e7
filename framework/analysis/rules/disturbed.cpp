// run.disturbed: something other than the machine's own speed shaped the figures.
#include "analysis/limits.hpp"
#include "analysis/rule.hpp"

namespace hopscope {

Diagnosis disturbed(const Result& result) {
  Strings seen;
  for (const Run* run : timed_subjects(result)) {
    if (run->source != Source::measured || run->measurements.empty()) continue;
    if (const std::string why = disturbance(*run, ""); !why.empty())
      seen.push_back(fmt::format("in run {}, {}", run->name, why));
  }
  for (const Object& host : result.hosts) {
    const auto quota = host.number("cpu_quota");
    if (quota && *quota < static_cast<double>(host.object("topology").list("cores").size()))
      add_once(seen, fmt::format("a quota caps the job at {:.1f} CPUs", *quota));
  }
  if (seen.empty()) return {};
  return {{{.id = "run.disturbed",
            .confidence = Confidence::confirmed,
            .summary = "The figures may be too slow: " + join_some(seen, 2) + ".",
            .causes = {{"other_load", "The node is shared.", "top; nvidia-smi; cat /sys/fs/cgroup/cpu.max",
                        "Measure on an idle node, such as one from salloc --exclusive."}}}}};
}

}  // namespace hopscope
