// size.step: time jumps beyond what size explains, and stays up.
#include "analysis/experiments.hpp"
#include "analysis/rule.hpp"

namespace hopscope {
namespace {

const std::vector<Cause>& known_causes() {
  static const std::vector<Cause> causes{
      {"allocator_mmap",
       "glibc gives large freed blocks back to the kernel, always from 32 MiB on, so every fresh buffer "
       "page-faults all over again.",
       "Rerun with one buffer for all messages, or with the variables below: the step should go.",
       "Allocate buffers once and reuse them, or set MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=4294967296. "
       "The process then keeps its peak memory."},
      {"protocol_switch",
       "MPI changes from eager sends to a rendezvous, which adds a handshake and often a system call.",
       "Move the threshold (UCX_RNDV_THRESH, Open MPI's btl_*_eager_limit, MVAPICH's MVP_CH4_*_THRESHOLD): "
       "the step should move with it.",
       "Raise the threshold if your messages lie just above it. That costs buffer memory and an extra copy."},
      {"cache_capacity", "The buffers no longer fit a cache, so the copy runs at the speed of memory.",
       "Compare the size with lscpu -C, and send each message from another buffer (buffers = \"rotating\"): "
       "smaller sizes should slow down to match.",
       "No setting helps. Send data in cache-sized pieces while it is still warm."},
      {"registration_cache",
       "The network card's cache of pinned memory is full or invalidated, so each message pins its pages "
       "again.",
       "It cannot happen within one node, so see whether the step shows there too.",
       "Reuse buffers, and raise the limit on locked memory (ulimit -l)."},
      {"algorithm_switch", "The library picks another algorithm for the collective at this size.",
       "Force one algorithm (Open MPI: coll_tuned_use_dynamic_rules=1 and coll_tuned_*_algorithm; MPICH: "
       "MPIR_CVAR_*_INTRA_ALGORITHM).",
       "Keep the algorithm that is faster at your sizes. Check it again when the rank count changes."},
      {"tcp_stall",
       "Each message waits for a TCP timer: Nagle's algorithm holds its last piece until a delayed "
       "acknowledgement comes.",
       "strace -f -e setsockopt should show TCP_NODELAY set to 1; ss -ti shows retransmissions, the other "
       "source of stalls.",
       "Turn Nagle's algorithm off in the MPI library or upgrade it, or use RDMA if the nodes have it."},
      {"internal_limit", "A buffer, a cache or a threshold on this path ends at this size.",
       "Measure sizes on both sides of it, and look for a limit of that size in the path's settings."}};
  return causes;
}

Finding describe_step(const SeenStep& step) {
  const Measurement& below = *step.below;
  const Measurement& above = *step.above;
  const bool costly = step.severity != Severity::info;
  Finding finding{.id = "size.step",
                  .severity = step.severity,
                  .confidence = step.points_after > 1 ? Confidence::likely : Confidence::possible,
                  .evidence = step.evidence,
                  .at = above.at,
                  .run = step.run->name};
  finding.at.set("below_bytes", *below.at.find("bytes")).set("test", above.test);
  const Object where =
      above.at.only({"host", "src", "dst", above.at.text("buffers") == "reused" ? "" : "buffers", "ranks"});
  finding.summary = fmt::format(
      "{} goes from {} at {} to {} at {}, which takes {} as long as the size explains",
      describe(above, where), human(below.value, below.unit), human_bytes(bytes_of(below)),
      human(above.value, above.unit), human_bytes(bytes_of(above)), times(*time_of(above) / step.expected_s));
  finding.summary += step.points_after == 1 ? ". That is the last size, so it may be a one-off."
                     : step.lasting < 0.85  ? fmt::format(". Throughput regains only {} of its earlier peak.",
                                                          percent(step.lasting))
                                            : ". Throughput recovers at larger sizes.";
  if (!step.also_in.empty())
    finding.evidence.push_back(fmt::format("The same step shows in {}.", join_some(step.also_in, 4)));
  for (const std::string& id : step.causes)
    finding.causes.push_back(*std::ranges::find(known_causes(), id, &Cause::id));
  finding.normal = costly ? "Time is a latency plus size over bandwidth, so it grows no faster than size."
                          : "Healthy machines have such steps. Most likely: " + finding.causes.front().text;
  return finding;
}

}  // namespace

Diagnosis size_steps(const Result& result) {
  const StepSurvey survey = survey_steps(result);
  Diagnosis diagnosis{.checked =
                          survey.sweeps > 0 ? count_of(survey.sweeps, "size sweep") + " for steps" : ""};
  for (const SeenStep& step : survey.steps) {
    Finding& finding = diagnosis.findings.emplace_back(describe_step(step));
    apply_experiments(result, step, finding);
    if (finding.advice.empty() && finding.severity != Severity::info &&
        finding.confidence != Confidence::confirmed && finding.causes.front().id != "tcp_stall" &&
        step.above->conventions.operation == Operation::message) {
      finding.advice =
          step.run->source == Source::measured
              ? "Add --investigate to test these causes."
              : fmt::format(
                    "On that machine, hopscope run size-step --investigate{}{} tests these causes one at a "
                    "time.",
                    bytes_of(*step.above) > 0x1p24 && bytes_of(*step.above) <= 0x1p26
                        ? ""
                        : fmt::format(" --set large.sizes={:.0f}B..{:.0f}B",
                                      std::max(1.0, bytes_of(*step.above) / 16), 4 * bytes_of(*step.above)),
                    step.above->at.text("path") == "net" ? " --set large.plugin=mpi_net --hosts A,B" : "");
    }
  }
  return diagnosis;
}

}  // namespace hopscope
