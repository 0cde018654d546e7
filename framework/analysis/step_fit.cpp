#include "analysis/step_fit.hpp"

#include "common/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace hopscope {
namespace {

using Points = std::span<const SizeTime>;

// Curves bend at each cache level, so a line holds only nearby. Four points outvote one outlier.
constexpr size_t kWindow = 4;
// Smaller jumps are everywhere (cache lines, packet sizes), and nobody would tune for them.
constexpr double kLeastJump = 1.4;

struct Line {
  double latency_s;
  double slope;

  [[nodiscard]] double at(double bytes) const { return latency_s + slope * bytes; }
};

// Through `anchor`, and as near to `other` as a latency and a bandwidth can come.
Line through(const SizeTime& anchor, const SizeTime& other) {
  const double slope = std::clamp((other.time_s - anchor.time_s) / (other.bytes - anchor.bytes), 0.0,
                                  anchor.time_s / anchor.bytes);
  return {std::max(0.0, anchor.time_s - slope * anchor.bytes), slope};
}

// Least absolute deviations in log time. The best such line passes through two of the points.
Line fit(Points points) {
  Line best{0, points.back().time_s / points.back().bytes};
  double least = INFINITY;
  for (const SizeTime& anchor : points) {
    for (const SizeTime& other : points) {
      if (&anchor == &other) continue;
      const Line line = through(anchor, other);
      // Later points count for more: the line is for predicting the next.
      double error = 0;
      double weight = 1;
      for (const SizeTime& point : points)
        error += (weight *= 1.2) * std::abs(std::log(point.time_s / line.at(point.bytes)));
      if (error < least) best = line;
      least = std::min(least, error);
    }
  }
  return best;
}

// The scatter of log time, from how far each point lies from the line between its neighbours.
double noise_of(Points points) {
  if (points.size() < 8) return 0;  // a step would be most of the evidence
  std::vector<double> residuals;
  for (size_t i = 1; i + 1 < points.size(); ++i) {
    const double along =
        (points[i].bytes - points[i - 1].bytes) / (points[i + 1].bytes - points[i - 1].bytes);
    residuals.push_back(
        std::log(points[i].time_s / std::lerp(points[i - 1].time_s, points[i + 1].time_s, along)));
  }
  return robust_sigma(residuals) / 1.25;  // each residual holds its neighbours' noise too
}

// What the later points say of the time at the first of them.
double agreed_time_s(Points after) {
  const SizeTime& first = after[0];
  if (after.size() == 1) return first.time_s;
  // With one point to go by, only the time per byte is sure to carry back.
  const double implied_s = after.size() == 2 ? std::max(after[1].time_s * first.bytes / after[1].bytes,
                                                        std::min(first.time_s, after[1].time_s) / 2)
                                             : through(after[1], after[2]).at(first.bytes);
  return std::min(first.time_s, implied_s);
}

double lasting_share(Points before, Points after) {
  const auto rate = [](const SizeTime& point) { return point.bytes / point.time_s; };
  // A peak has a neighbour to vouch for it: on a rising curve the one before has at least half.
  double peak = before.size() == 1 ? rate(before[0]) : 0;
  for (size_t i = 1; i < before.size(); ++i)
    peak = std::max(peak, std::min(rate(before[i]), before[i].bytes / before[i - 1].time_s));
  double regained = rate(std::ranges::max(after, {}, rate));
  // A sweep that ends while throughput still climbs has not shown where it settles.
  if (const size_t count = after.size(); count > 1 && rate(after[count - 1]) > 1.2 * rate(after[count - 2])) {
    regained =
        std::max(regained, std::min(1 / through(after[count - 1], after[count - 2]).slope, 3 * regained));
  }
  return regained / peak;
}

}  // namespace

std::vector<Step> find_steps(const std::vector<SizeTime>& points) {
  const Points all(points);
  const double noise = noise_of(all);
  const double least_jump = std::max(kLeastJump, std::exp(3 * std::min(noise, 0.3)));
  std::vector<Step> steps;
  for (size_t index = 1, piece_start = 0; index < all.size(); ++index) {
    const size_t first = std::max(piece_start, index - std::min(index, kWindow));
    const Points before = all.subspan(first, index - first);
    const Line line = fit(before);
    const double bytes = all[index].bytes;
    const double expected_s = line.at(bytes);
    // The slope is only known to within the noise, which matters the more the wider the gap.
    const double last_s = line.at(before.back().bytes);
    // Fewer than three points fix no slope at all.
    const double reach = before.size() > 2
                             ? (bytes - before.back().bytes) / (before.back().bytes - before.front().bytes)
                             : INFINITY;
    const double explained_s =
        std::min(expected_s + last_s * reach * std::max(0.06, noise), last_s * bytes / before.back().bytes);
    const double agreed_s = agreed_time_s(all.subspan(index));
    const bool is_last = index + 1 == all.size();
    if (agreed_s / explained_s < (is_last ? 1.25 : 1) * least_jump ||
        all[index].time_s < least_jump * before.back().time_s)
      continue;
    double added_s = INFINITY;
    for (size_t i = index; i < std::min(index + kWindow, all.size()); ++i)
      added_s = std::min(added_s, all[i].time_s - line.at(all[i].bytes));
    steps.push_back({index, expected_s, agreed_s / expected_s, added_s,
                     lasting_share(all.first(index), all.subspan(index))});
    piece_start = index;
  }
  return steps;
}

}  // namespace hopscope
