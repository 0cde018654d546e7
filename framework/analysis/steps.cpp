#include "analysis/steps.hpp"

#include "analysis/rule.hpp"
#include "analysis/step_fit.hpp"

#include <set>
#include <tuple>

namespace hopscope {
namespace {

constexpr double kMiB = 0x1p20;
// DEFAULT_MMAP_THRESHOLD_MAX on 64-bit glibc: larger blocks always come from the kernel.
constexpr double kGlibcMmapLimit = 32 * kMiB;
// MPI libraries put their eager limits and algorithm thresholds below this, and caches end above it.
constexpr double kLargestThreshold = 0.5 * kMiB;

// Sweeps over memory are there to show the cache levels, so their steps are no news.
bool is_judged(const Measurement& m) {
  const Operation operation = m.conventions.operation;
  const bool in_memory = operation == Operation::memory_copy || operation == Operation::memory_access ||
                         m.at.text("path") == "local";
  return !in_memory && time_of(m) && !m.details.has("rounded_to");
}

std::vector<Figures> sweeps_of(const Run& run) {
  // A large matrix has no sweep, and grouping it would take longer than reading it.
  std::set<double> sizes;
  for (size_t i = 0; i < run.measurements.size() && sizes.size() < 3; ++i)
    sizes.insert(bytes_of(run.measurements[i]));
  if (sizes.size() < 3) return {};
  Figures figures = figures_of(run);
  std::erase_if(figures, [](const Measurement* m) { return !is_judged(*m); });

  std::vector<Figures> sweeps;
  for (Figures& group : group_by(figures, {"bytes"})) {
    std::ranges::stable_sort(group, {}, [](const Measurement* m) { return bytes_of(*m); });
    // A size that was measured several times counts by its middle figure, or the faster of two.
    Figures sweep;
    for (auto first = group.begin(); first != group.end();) {
      const auto end = std::find_if(first, group.end(),
                                    [&](const Measurement* m) { return bytes_of(*m) != bytes_of(**first); });
      std::sort(first, end,
                [](const Measurement* a, const Measurement* b) { return time_of(*a) < time_of(*b); });
      sweep.push_back(first[(end - first - 1) / 2]);
      first = end;
    }
    // Tools print one timing as a time and as a rate; the first tells all.
    const auto repeats_it = [&](const Figures& other) {
      return other.back()->test == sweep.back()->test && other.back()->at == sweep.back()->at;
    };
    if (sweep.size() >= 3 && (sweeps.empty() || !repeats_it(sweeps.back())))
      sweeps.push_back(std::move(sweep));
  }
  return sweeps;
}

// TCP's delayed acknowledgement waits 40 ms or more, and no copy or handshake adds milliseconds.
bool is_stall(const SeenStep& step) {
  return step.jump >= 8 && step.added_s >= std::max(2e-3, 4 * step.expected_s) &&
         step.above->at.text("path") != "shm";
}

// Fresh pages fault once each, or once each 2 MiB with huge pages.
bool starts_faulting(const SeenStep& step) {
  const double before =
      step.below->details.number("page_faults_per_message").value_or(0) / bytes_of(*step.below);
  const double after =
      step.above->details.number("page_faults_per_message").value_or(0) / bytes_of(*step.above);
  return after > 0.25 / (2 * kMiB) && after > 4 * before && after * bytes_of(*step.above) >= 2;
}

Strings rank_causes(const SeenStep& step) {
  const Measurement& above = *step.above;
  const bool collective = above.conventions.operation == Operation::collective;
  if (above.conventions.operation == Operation::gpu_copy) return {"cache_capacity"};
  Strings causes;
  const bool at_glibc_limit =
      bytes_of(*step.below) <= kGlibcMmapLimit && bytes_of(above) >= 0.95 * kGlibcMmapLimit;
  const bool may_allocate = !above.at.has("buffers") || above.at.text("buffers") == "fresh";
  const bool faults_known = above.details.has("page_faults_per_message");
  if (faults_known ? starts_faulting(step) : at_glibc_limit && may_allocate)
    causes.emplace_back("allocator_mmap");
  if (above.conventions.operation == Operation::other)
    return starts_faulting(step) ? causes : Strings{"internal_limit"};
  if (causes.empty() && is_stall(step)) causes.emplace_back("tcp_stall");
  if (bytes_of(*step.below) >= kLargestThreshold) causes.emplace_back("cache_capacity");
  if (collective) causes.emplace_back("algorithm_switch");
  if (bytes_of(*step.below) >= 8 * kLargestThreshold && above.at.text("path") == "net")
    causes.emplace_back("registration_cache");
  causes.emplace_back("protocol_switch");
  if (bytes_of(above) >= 16 << 10 && !is_stall(step)) add_once(causes, "cache_capacity");
  if (bytes_of(*step.below) >= kLargestThreshold && above.at.text("path") != "shm")
    add_once(causes, "registration_cache");
  if (at_glibc_limit && !faults_known) add_once(causes, "allocator_mmap");
  return causes;
}

// Two ranks' four buffers outgrow a cache from a quarter of its size on.
std::optional<double> cache_at(const Result& result, const SeenStep& step) {
  const Object& topology = host_named(result, host_of(*step.run, step.above->at)).object("topology");
  for (const auto cache :
       {result.assumptions.number("cache"), topology.number("l3_bytes"), topology.number("l2_bytes")}) {
    if (cache && bytes_of(*step.above) >= *cache / 8 && bytes_of(*step.below) <= *cache) return cache;
  }
  return std::nullopt;
}

void assess(const Result& result, size_t sweeps, SeenStep& step) {
  step.causes = rank_causes(step);
  const std::string& cause = step.causes.front();
  const bool faults = starts_faulting(step);
  if (faults) {
    step.evidence.push_back(
        fmt::format("Page faults go from {} to {} a message.",
                    grouped(step.below->details.number("page_faults_per_message").value_or(0)),
                    grouped(*step.above->details.number("page_faults_per_message"))));
  }
  // Small messages that never leave the cache can outrun large ones twofold on a healthy machine.
  const bool small = bytes_of(*step.below) < kLargestThreshold && !faults;
  bool costly = step.lasting < (small ? 0.35 : 0.67) || cause == "tcp_stall";
  if (const auto cache = cache_at(result, step); cache && cause == "cache_capacity") {
    step.evidence.push_back(
        fmt::format("The buffers outgrow this CPU's {} cache there.", human_bytes(*cache)));
    costly = step.lasting < 0.15;  // memory is up to some five times slower than a cache
  }
  // Among many sweeps, a few will end on two or three outliers by chance.
  const size_t needed = faults ? 1 : sweeps <= 4 ? 2 : sweeps <= 200 ? 3 : 4;
  if (costly && step.points_after >= needed && step.above->at.text("memory") != "pageable")
    step.severity = Severity::warning;
}

bool is_same(const SeenStep& a, const SeenStep& b) {
  return a.causes.front() == b.causes.front() && bytes_of(*a.below) <= bytes_of(*b.above) &&
         bytes_of(*b.below) <= bytes_of(*a.above);
}

}  // namespace

std::string SeenStep::id() const {
  return fmt::format("{}/{}/{}", run->name, above->test, describe(above->at));
}

StepSurvey survey_steps(const Result& result) {
  StepSurvey survey;
  std::vector<SeenStep> seen;
  for (const Run* run : timed_subjects(result)) {
    for (const Figures& sweep : sweeps_of(*run)) {
      ++survey.sweeps;
      std::vector<SizeTime> points;
      for (const Measurement* m : sweep) points.push_back({bytes_of(*m), *time_of(*m)});
      for (const Step& step : find_steps(points)) {
        seen.push_back({run, sweep[step.index - 1], sweep[step.index], step.expected_s, step.jump,
                        step.added_s, step.lasting, sweep.size() - step.index});
      }
    }
  }
  for (SeenStep& step : seen) assess(result, survey.sweeps, step);
  // The sweep that speaks for a step is the user's own if it can be, and a latency, which is purer.
  std::ranges::stable_sort(seen, std::greater{}, [](const SeenStep& step) {
    return std::tuple(step.severity, !is_experiment(*step.run), step.points_after > 1,
                      step.above->unit == "s", step.jump);
  });
  for (SeenStep& step : seen) {
    const auto twin =
        std::ranges::find_if(survey.steps, [&](const SeenStep& kept) { return is_same(kept, step); });
    if (twin == survey.steps.end()) {
      survey.steps.push_back(std::move(step));
    } else if (twin->also_in.size() < 100) {
      add_once(twin->also_in, step.above->test != twin->above->test ? step.above->test
                              : step.run != twin->run               ? "run " + step.run->name
                                                      : describe(step.above->at.without({"bytes", "path"})));
    }
  }
  return survey;
}

}  // namespace hopscope
