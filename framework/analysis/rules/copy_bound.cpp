// shm.copy_bound: shared-memory bandwidth is near what one core can copy, which is normal.
#include "analysis/rule.hpp"

#include <cmath>
#include <tuple>

namespace hopscope {
namespace {

// MPI copies twice through a shared buffer, or once in the kernel, which pins each page and cannot
// use streaming stores. That leaves a quarter to all of memcpy's rate.
constexpr double kLeastShare = 0.2;
// Below this, handshakes count; STREAM's figure holds only for messages that leave the cache.
constexpr double kLeastBytes = 0x1p20;
constexpr double kBeyondCacheBytes = 0x1p25;

struct Found {
  const Run* run = nullptr;
  const Measurement* figure = nullptr;
};

// Of the figures that fit, the one that `rank` puts highest.
template <class Fits, class Rank>
Found best(const Result& result, Fits fits, Rank rank) {
  Found found;
  for (const Run* run : timed_subjects(result)) {
    for (const Measurement& m : run->measurements) {
      if (fits(*run, m) && throughput(m) && (found.figure == nullptr || rank(m) > rank(*found.figure)))
        found = {run, &m};
    }
  }
  return found;
}

bool is_shared_memory_message(const Run& run, const Measurement& m) {
  if (m.conventions.operation != Operation::message || m.at.text("path") != "shm" ||
      m.conventions.directions != Directions::one || m.at.text("buffers") == "fresh")
    return false;
  return std::ranges::none_of(facts_of(run, "transport"),
                              [](const Object* transport) { return transport->text("protocol") == "tcp"; });
}

// Settings that the user varied, to no effect.
std::string idle_settings(const Found& message) {
  for (const Measurement& m : message.run->measurements) {
    if (&m == message.figure || m.unit != message.figure->unit ||
        std::abs(m.value / message.figure->value - 1) > 0.15)
      continue;
    for (const std::string_view name : {"provider", "fabric", "transport"}) {
      if (!m.at.has(name) || m.at.key({name}) != message.figure->at.key({name})) continue;
      return fmt::format("{}={} changes nothing ({}): messages within a node bypass the network provider.",
                         name, m.at.find(name)->str(), human_rate(*throughput(m)));
    }
  }
  return "";
}

}  // namespace

Diagnosis copy_bound(const Result& result) {
  const auto rate = [](const Measurement& m) { return *throughput(m); };
  const Found message = best(
      result,
      [](const Run& run, const Measurement& m) {
        return bytes_of(m) >= kLeastBytes && m.at.integer("pairs", 1) == 1 &&
               is_shared_memory_message(run, m);
      },
      [&](const Measurement& m) { return std::pair(bytes_of(m), rate(m)); });
  if (message.figure == nullptr) return {};
  const double bytes = bytes_of(*message.figure);
  const auto on_its_host = [&](const Run& run, const Measurement& m) {
    return run.source == Source::imported || host_of(run, m.at) == host_of(*message.run, message.figure->at);
  };
  const auto is_yardstick = [&](const Run& run, const Measurement& m) {
    const bool like_size = bytes_of(m) == bytes || (bytes >= kBeyondCacheBytes &&
                                                    (!m.at.has("bytes") || bytes_of(m) >= kBeyondCacheBytes));
    return m.conventions.operation == Operation::memory_copy && m.at.integer("threads", 1) == 1 &&
           like_size && on_its_host(run, m);
  };
  const Found bound = best(result, is_yardstick, [&](const Measurement& m) {
    return std::tuple(bytes_of(m) == bytes, m.conventions.bytes == Counting::payload, rate(m));
  });
  if (bound.figure == nullptr) return {};

  const double share = rate(*message.figure) / rate(*bound.figure);
  const bool normal = share >= kLeastShare;
  // Within its own cache, one core outruns any copy between two.
  if (!normal && bytes < kBeyondCacheBytes) return {};
  Finding finding{
      .id = normal ? "shm.copy_bound" : "transport.slow_path",
      .severity = normal ? Severity::info : Severity::warning,
      .confidence = normal ? Confidence::likely : Confidence::possible,
      .summary =
          fmt::format("MPI moves {} between two ranks at {}, which is {} of the {} that one core can copy.",
                      human_rate(rate(*message.figure)), human_bytes(bytes), percent(share),
                      human_rate(rate(*bound.figure))),
      .normal =
          "One core copies each message, twice through a shared buffer or once in the kernel, so a quarter "
          "to all of its rate is what to expect.",
      .causes = {normal
                     ? Cause{"one_core_copies", "The pair is limited by one core, not by the memory system.",
                             "hopscope run slow-shm", "Put more cores to copying."}
                     : Cause{"small_chunks",
                             "The library copies in small pieces, or not through shared memory at all.",
                             "hopscope run slow-shm --investigate",
                             "Allow single-copy transfers (CMA or XPMEM), which lets ranks read each other's "
                             "memory."}},
      .at = message.figure->at.only({"bytes", "path", "host"}),
      .run = message.run->name};
  if (bound.figure->conventions.bytes == Counting::read_plus_written) {
    finding.evidence.push_back(fmt::format(
        "STREAM's {} for Copy counts each byte twice, read plus written; MPI counts the payload once.",
        human_rate(bound.figure->value)));
  }
  if (const std::string idle = idle_settings(message); !idle.empty()) finding.evidence.push_back(idle);

  Strings gains;
  const auto add_gain = [&](const std::string& what, const auto& fits) {
    const Found found = best(
        result,
        [&](const Run& run, const Measurement& m) {
          return bytes_of(m) == bytes && fits(m) && on_its_host(run, m);
        },
        rate);
    if (found.figure != nullptr)
      gains.push_back(fmt::format("{} {} ({})", what, human_rate(rate(*found.figure)),
                                  times(rate(*found.figure) / rate(*message.figure))));
  };
  add_gain("several pairs at once",
           [](const Measurement& m) { return m.at.integer("pairs") > 1 && m.at.text("path") == "shm"; });
  add_gain("data that lives in a shared window",
           [](const Measurement& m) { return m.at.text("data") == "in_window"; });
  add_gain("private buffers passed through a window",
           [](const Measurement& m) { return m.at.text("data") == "private"; });
  finding.advice = gains.empty() ? "More takes more cores copying: several pairs, or a shared window "
                                   "(MPI_Win_allocate_shared). hopscope run slow-shm measures both."
                                 : "More takes more cores copying. Measured here: " + join(gains, "; ") + ".";
  return {{finding}, "shared memory against one core's copy rate"};
}

}  // namespace hopscope
