// stream.invalid: the arrays are too small for the cache or the timer.
#include "analysis/rule.hpp"

namespace hopscope {
namespace {

// STREAM's own rules: each array about four times the caches, each test at least 20 clock ticks.
constexpr double kLeastCacheMultiple = 3.8;
constexpr double kLeastTicks = 20;
// Where the cache is unknown: hardly any CPU in use has less.
constexpr double kSmallestCacheBytes = 0x1p21;

std::string too_small(double array_bytes, std::optional<double> cache_bytes) {
  if (array_bytes >= kLeastCacheMultiple * cache_bytes.value_or(kSmallestCacheBytes)) return "";
  return fmt::format("arrays of {} fit {}, so the figures are not memory's", human_bytes(array_bytes),
                     cache_bytes ? fmt::format("in good part in {} of cache", human_bytes(*cache_bytes))
                                 : "any CPU's cache");
}

}  // namespace

Diagnosis invalid_stream(const Result& result) {
  Diagnosis diagnosis;
  for (const Run* run : subjects(result)) {
    Strings faults;
    for (const Object* fact : facts_of(*run, "stream")) {
      diagnosis.checked = "STREAM's array size";
      if (fact->number("ticks").value_or(kLeastTicks) < kLeastTicks)
        faults.emplace_back("a test ends within 20 ticks of the timer, which cannot time it");
      if (const auto array_bytes = fact->number("array_bytes"))
        faults.push_back(too_small(*array_bytes, result.assumptions.number("cache")));
    }
    // A sweep over sizes is meant to show the caches.
    Figures figures = figures_of(*run);
    std::erase_if(figures, [](const Measurement* m) {
      return m->conventions.bytes != Counting::read_plus_written || !m->details.has("cache_bytes");
    });
    for (const Figures& sweep : group_by(figures, {"bytes"})) {
      diagnosis.checked = "STREAM's array size";
      if (sweep.size() == 1 && faults.empty())
        faults.push_back(too_small(bytes_of(*sweep.front()), sweep.front()->details.number("cache_bytes")));
      std::erase(faults, "");
    }
    std::erase(faults, "");
    if (faults.empty()) continue;
    diagnosis.findings.push_back({.id = "stream.invalid",
                                  .severity = Severity::warning,
                                  .summary = fmt::format("In {}, {}.", run->name, join(faults, ", and ")),
                                  .normal = "Each array is at least four times the last-level caches in use, "
                                            "and each test takes at least 20 clock ticks.",
                                  .causes = {{"small_arrays", "The array size is too small for this machine.",
                                              "lscpu -C shows the caches.",
                                              "Build STREAM with a larger -DSTREAM_ARRAY_SIZE, or leave "
                                              "hopscope's array_size at \"auto\". It takes more memory."}},
                                  .run = run->name});
  }
  return diagnosis;
}

}  // namespace hopscope
