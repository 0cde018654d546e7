// ranks.share_core: ranks take turns on one core, so the figures measure the scheduler.
#include "analysis/rule.hpp"

namespace hopscope {
namespace {

// Linux gives a spinning process about 0.7 to 12 ms before the next one's turn.
bool is_time_slice(const Measurement& m) {
  return m.conventions.operation == Operation::message && m.unit == "s" && m.value > 0.7e-3 &&
         m.value < 25e-3 && m.at.has("bytes") && bytes_of(m) <= 64;
}

}  // namespace

Diagnosis shared_core(const Result& result) {
  Diagnosis diagnosis;
  Finding finding{
      .id = "ranks.share_core",
      .severity = Severity::warning,
      .normal =
          "Each rank has a core. MPI spins while it waits, so on a shared core a message waits for a whole "
          "time slice.",
      .causes = {
          {"cpu_set",
           "The job was given fewer CPUs than it has ranks, or the launcher bound ranks to the same one.",
           "taskset -cp $$; nproc",
           "Ask for a CPU for each rank (srun -n or -c, docker --cpuset-cpus), or start fewer ranks."}}};
  for (const Run* run : subjects(result)) {
    const auto bindings = facts_of(*run, "binding");
    if (!bindings.empty()) diagnosis.checked = "that each rank has a CPU";
    for (const Object* binding : bindings) {
      if (binding->integer("ranks") <= binding->integer("cpus")) continue;
      add_host(finding, binding->text("host"));
      if (finding.confidence == Confidence::confirmed) continue;
      finding.confidence = Confidence::confirmed;
      finding.run = run->name;
      finding.summary = fmt::format(
          "In run {}, {} ranks take turns on {}, so its figures measure the scheduler.", run->name,
          binding->integer("ranks"), count_of(static_cast<size_t>(binding->integer("cpus")), "CPU"));
    }
    // Without a record of the binding, only the times tell. Between sites they may be distance.
    const auto slow = std::ranges::find_if(run->measurements, is_time_slice);
    const bool all_slow = std::ranges::none_of(
        run->measurements, [&](const Measurement& m) { return m.unit == "s" && m.value < 0.5e-3; });
    if (slow == run->measurements.end() ||
        !(shares_cores(*run) || (bindings.empty() && all_slow && slow->at.text("path") != "net")))
      continue;
    if (finding.evidence.empty())
      finding.evidence.push_back(fmt::format("A message of {} takes {}, about one time slice.",
                                             human_bytes(bytes_of(*slow)), human_time(slow->value)));
    if (!finding.summary.empty()) continue;
    finding.confidence = slow->at.text("path") == "shm" ? Confidence::likely : Confidence::possible;
    finding.run = run->name;
    finding.summary = fmt::format(
        "In {}, the smallest messages take milliseconds, as they do when ranks take turns on one core.",
        run->name);
  }
  if (!finding.summary.empty()) diagnosis.findings.push_back(finding);
  return diagnosis;
}

}  // namespace hopscope
