// Every two hosts, in rounds of disjoint pairs; then the suspects again, each on its own.
#include "cluster.hpp"

#include <hopscope/messaging.hpp>

namespace hopscope::net {
namespace {

// Enough to keep a link full, and quick even on one that has fallen to a gigabit.
constexpr size_t kWindow = 4;
constexpr size_t kLatencyBytes = 8;
// Wider than what diagnosis calls slow, so that nothing is blamed without a retest.
constexpr double kSuspectRate = 0.8;
constexpr double kSuspectLatency = 0.5;

class AllPairs {
 public:
  AllPairs(const Probe& probe, const Cluster& cluster)
      : probe_(probe), cluster_(cluster), count_(static_cast<int>(cluster.hosts().size())) {}

  void run() {
    size_t most_at_once = 0;
    for (int round = 0; round < round_count(count_); ++round) {
      for (Pairs wave : cluster_.waves(pairs_in_round(count_, round))) {
        most_at_once = std::max(most_at_once, wave.size());
        measure(wave, mpi::Kernel::pingpong, "concurrent");
        measure(wave, mpi::Kernel::stream, "concurrent");
        for (Pair& pair : wave) std::swap(pair.first, pair.second);
        measure(wave, mpi::Kernel::stream, "concurrent");
      }
    }
    if (world_.rank() == 0)
      probe_.fact("schedule", {{"rounds", round_count(count_)}, {"pairs_at_once", most_at_once}});
    retest(mpi::Kernel::stream, kSuspectRate);
    retest(mpi::Kernel::pingpong, kSuspectLatency);
  }

 private:
  void measure(const Pairs& pairs, mpi::Kernel kernel, const char* load) {
    const bool is_latency = kernel == mpi::Kernel::pingpong;
    const mpi::Traffic traffic{.kernel = kernel,
                               .size_bytes = is_latency ? kLatencyBytes : probe_.get<size_t>("pair_size"),
                               .max_window = kWindow,
                               .ranks_on_node = 1};
    cluster_.with_pairs(pairs, [&](const mpi::Comm& pair, const Pair& ends) {
      const double figure = mpi::measure_traffic(
          probe_, pair, traffic, cluster_.link(ends.first, ends.second) + Fields{{"load", load}});
      if (pair.rank() == 0 && figure > 0) speeds_[kernel].try_emplace(ends, is_latency ? 1 / figure : figure);
    });
  }

  void retest(mpi::Kernel kernel, double share) {
    const auto count = static_cast<size_t>(count_);
    std::vector<double> speeds(count * count);
    for (const auto& [ends, speed] : speeds_[kernel])
      speeds[static_cast<size_t>(ends.first) * count + static_cast<size_t>(ends.second)] = speed;
    world_.max(speeds);
    for (const size_t place : suspects(speeds, share, probe_.get<size_t>("retests"))) {
      measure({{static_cast<int>(place / count), static_cast<int>(place % count)}}, kernel, "alone");
    }
  }

  const Probe& probe_;
  const Cluster& cluster_;
  int count_;
  mpi::Comm world_ = mpi::Comm::world();
  std::map<mpi::Kernel, std::map<Pair, double>> speeds_;  // of the links that start at this rank
};

}  // namespace

void all_pairs(const Probe& probe, const Cluster& cluster) {
  if (cluster.is_loopback()) throw Skip("all_pairs needs two hosts or more; name them with --hosts");
  AllPairs(probe, cluster).run();
}

}  // namespace hopscope::net
