// Who talks to whom, and when.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <utility>
#include <vector>

namespace hopscope::net {

using Pair = std::pair<int, int>;
using Pairs = std::vector<Pair>;

// Every two of `hosts` meet once in hosts - 1 rounds, or `hosts` rounds if that is odd.
inline int round_count(int hosts) { return hosts - 1 + hosts % 2; }

// The circle method: one seat stays while the others turn. The lower number comes first.
inline Pairs pairs_in_round(int hosts, int round) {
  const int circle = round_count(hosts);
  Pairs pairs;
  if (circle < hosts) pairs.emplace_back(round, circle);
  for (int step = 1; step <= circle / 2; ++step) {
    const int a = (round + step) % circle;
    const int b = (round + circle - step) % circle;
    pairs.emplace_back(std::min(a, b), std::max(a, b));
  }
  return pairs;
}

// Hosts that are containers on one machine share its CPUs, and a pair that waits for a CPU measures
// the scheduler. So a round is split into waves that each fit; on real hosts it is one wave.
inline std::vector<Pairs> waves_of(const Pairs& pairs, const std::vector<int>& machine_of,
                                   const std::vector<int>& cpus_of) {
  std::vector<Pairs> waves;
  std::map<int, int> busy;
  for (const Pair& pair : pairs) {
    const auto take = [&](int host) {
      return ++busy[machine_of[static_cast<size_t>(host)]] <= cpus_of[static_cast<size_t>(host)];
    };
    if (waves.empty() || !take(pair.first) || !take(pair.second)) {
      waves.emplace_back();
      busy.clear();
      take(pair.first);
      take(pair.second);
    }
    waves.back().push_back(pair);
  }
  return waves;
}

// The places of the figures that fall below `share` of their median, where zero means no figure. Of
// more than `most`, an even selection from the worst on.
inline std::vector<size_t> suspects(const std::vector<double>& speeds, double share, size_t most) {
  std::vector<size_t> order;
  for (size_t i = 0; i < speeds.size(); ++i) {
    if (speeds[i] > 0) order.push_back(i);
  }
  if (order.empty()) return {};
  std::ranges::sort(order, {}, [&](size_t i) { return speeds[i]; });
  const double bound = share * speeds[order[order.size() / 2]];
  std::erase_if(order, [&](size_t i) { return speeds[i] >= bound; });
  if (order.size() <= most) return order;
  std::vector<size_t> chosen;
  for (size_t i = 0; i < most; ++i) chosen.push_back(order[i * order.size() / most]);
  return chosen;
}

}  // namespace hopscope::net
