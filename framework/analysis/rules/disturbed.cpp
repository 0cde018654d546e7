// run.disturbed: something other than the machine's own speed shaped the figures.
#include "analysis/rule.hpp"

namespace hopscope {

std::string disturbance(const Run& run, const std::string& host) {
  if (shares_cores(run)) return "its ranks shared cores";
  std::vector<double> other;
  std::vector<double> stolen;
  double cpus = 0;
  for (const Object* fact : facts_of(run, "conditions")) {
    if (!host.empty() && fact->text("host") != host) continue;
    other.push_back(fact->number("other_load_cpus").value_or(0));
    stolen.push_back(fact->number("stolen_cpus").value_or(0));
    cpus = fact->number("cpus").value_or(0);
  }
  // Daemons use a few percent of a CPU. One busy process is enough to hold up a pinned thread.
  constexpr double kBusyCpus = 0.35;
  if (!other.empty() && std::ranges::max(other) > kBusyCpus)
    return fmt::format("other work used {:.1f} of its {} CPUs", std::ranges::max(other), cpus);
  if (!stolen.empty() && std::ranges::max(stolen) > std::max(kBusyCpus, 0.1 * cpus))
    return fmt::format("the hypervisor took {:.1f} of its {} CPUs", std::ranges::max(stolen), cpus);
  for (const Object* gpu : facts_of(run, "gpu")) {
    if ((host.empty() || gpu->text("host") == host) && gpu->integer("other_processes") > 0)
      return "other processes used " + gpu->text("name");
  }
  return "";
}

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
