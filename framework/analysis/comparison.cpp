#include "analysis/comparison.hpp"

#include <boost/math/distributions/students_t.hpp>

#include <deque>
#include <map>
#include <memory_resource>
#include <numeric>
#include <unordered_map>

namespace hopscope {
namespace {

// The chance of any false verdict in a whole comparison.
constexpr double kRisk = 0.02;
constexpr size_t kLeastLaunches = 3;
// Launches that agree more closely than this do so by luck: an hour later the machine will not.
constexpr double kLeastSigma = 0.02;
// What to plan for while a single launch says nothing of the spread.
constexpr int64_t kUsualLaunches = 10;

struct Side {
  const Run* run = nullptr;
  const Measurement* figure = nullptr;  // null if this side lacks the point
  double core_distance_s = 0;
  std::vector<double> launches = {};
};

using Match = std::array<Side, 2>;  // before, after

// Imported runs have no names to match by, and a table that comes again is another launch.
std::deque<Match> match_points(const std::array<const Result*, 2>& results) {
  std::deque<Match> matches;
  std::pmr::monotonic_buffer_resource arena;
  std::pmr::unordered_map<std::pmr::string, Match*> match_of(&arena);
  std::pmr::string key;
  // Two single hosts stand for each other. In a fleet, each is its own counterpart.
  const bool fleet = results[0]->hosts.size() > 1 || results[1]->hosts.size() > 1;
  for (size_t when = 0; when < results.size(); ++when) {
    for (const Run& run : results.at(when)->runs) {
      if (is_experiment(run)) continue;
      const double distance_s = core_distance_s(run);
      const std::string prefix = (run.source == Source::imported ? "" : original_name(run)) +
                                 (run.source == Source::simulated ? "\t" : "\n");
      match_of.reserve(match_of.size() + run.measurements.size());
      for (const Measurement& m : run.measurements) {
        key.assign(prefix).append(point_key(m, {"host"}));
        if (fleet || run.source == Source::imported) key.append(host_of(run, m.at));
        Match*& match = match_of[key];
        if (match == nullptr) match = &matches.emplace_back();
        Side& side = match->at(when);
        if (side.figure == nullptr) {
          side = {&run, &m, distance_s, launch_values(m)};
        } else {
          std::ranges::copy(launch_values(m), std::back_inserter(side.launches));
        }
      }
    }
  }
  return matches;
}

// Turns the launches' values into costs, which rise as they get worse and whose differences are
// relative changes. Launches scatter by factors, so those are logarithms, and then this returns true.
// Counts and readings may be zero or negative, and are taken as parts of the largest.
bool to_costs(Match& match) {
  double least = HUGE_VAL;
  double largest = 1e-30;
  for (const Side& side : match) {
    for (const double value : side.launches) {
      least = std::min(least, value);
      largest = std::max(largest, std::abs(value));
    }
  }
  for (Side& side : match) {
    for (double& value : side.launches)
      value = (side.figure->higher_is_better ? -1 : 1) * (least > 0 ? std::log(value) : value / largest);
  }
  return least > 0;
}

struct Summary {
  double mean;
  double variance;
  double count;  // as many independent launches as these are worth
};

Summary summarise(const std::vector<double>& costs) {
  const auto n = static_cast<double>(costs.size());
  const double mean = std::accumulate(costs.begin(), costs.end(), 0.0) / n;
  double squares = 0;
  double neighbours = 0;
  for (size_t i = 0; i < costs.size(); ++i) {
    squares += (costs[i] - mean) * (costs[i] - mean);
    if (i > 0) neighbours += (costs[i] - mean) * (costs[i - 1] - mean);
  }
  // A machine stays fast or slow for several launches in a row, which then count for less.
  const double correlation = squares > 0 ? std::clamp(neighbours / squares, 0.0, 0.5) : 0;
  return {mean, std::max(squares / std::max(n - 1, 1.0), kLeastSigma * kLeastSigma),
          n * (1 - correlation) / (1 + correlation)};
}

double t_quantile(double freedom, double risk) {
  // Each takes tens of microseconds, and a large comparison asks for the same few again and again.
  static std::map<std::pair<double, double>, double> known;
  freedom = std::floor(4 * freedom) / 4;
  const auto [place, is_new] = known.try_emplace({freedom, risk});
  if (is_new)
    place->second =
        boost::math::quantile(boost::math::complement(boost::math::students_t(freedom), risk / 2));
  return place->second;
}

// How much of a change the cores' having moved can explain, in logarithms. The launches of one side
// cannot show that, since all of them may have had the same places.
double explained_by_cores(const Side& before, const Side& after, double change) {
  if (before.core_distance_s == 0 || after.core_distance_s == 0) return 0;
  const double moved = std::log(after.core_distance_s / before.core_distance_s);
  const Measurement& m = *after.figure;
  // Cores that move apart stop sharing a cache and its path to memory, so those figures go either way.
  const Operation operation = m.conventions.operation;
  if (operation == Operation::memory_copy || operation == Operation::memory_access) return std::abs(moved);
  if (moved * change < 0) return 0;
  // A message through shared memory is mostly such transfers; on other paths they are a small part.
  return std::abs(moved) * (m.at.text("path") == "shm" || operation == Operation::collective ? 1 : 0.25);
}

// By Welch's interval.
void decide(const Side& before, const Side& after, double risk, double tolerance, PointShift& point) {
  const Summary a = summarise(before.launches);
  const Summary b = summarise(after.launches);
  const double change = b.mean - a.mean;
  const double margin = std::log1p(tolerance);
  point.change = change;
  const auto launches = static_cast<double>(std::min(before.launches.size(), after.launches.size()));
  const bool exact = before.run->source == Source::simulated;
  if (!exact && launches < kLeastLaunches) {
    point.launches_needed = kUsualLaunches;
    return;
  }
  const double va = a.variance / a.count;
  const double vb = b.variance / b.count;
  const double freedom = (va + vb) * (va + vb) * std::max(launches - 1, 1.0) / (va * va + vb * vb);
  const double half = exact ? 0 : std::min(t_quantile(freedom, risk) * std::sqrt(va + vb), 50.0);
  point.half_interval = half;
  if (std::abs(change) - half > margin + explained_by_cores(before, after, change))
    point.shift = change > 0 ? Shift::slower : Shift::faster;
  if (std::abs(change) + half <= margin) point.shift = Shift::same;
  if (point.shift != Shift::inconclusive) return;
  // Enough to put the interval on one side of the tolerance, if the change is what it seems.
  const double room = std::max(std::abs(std::abs(change) - margin), margin / 2);
  double needed = launches + 1;
  while (needed < 1000 && t_quantile(2 * needed - 2, risk) * std::sqrt((va + vb) * launches / needed) > room)
    needed = std::ceil(needed * 1.25);
  point.launches_needed = static_cast<int64_t>(std::min(needed, 1000.0));
}

std::string name_point(const Side& side) {
  return side.run->name + ": " + describe(*side.figure, side.figure->at);
}

}  // namespace

Comparison compare(const Result& before, const Result& after, double tolerance) {
  Comparison comparison{differences_between(before, after), {}, {}, {}};
  std::deque<Match> matches = match_points({&before, &after});
  const auto is_whole = [](const Match& match) {
    return match[0].figure != nullptr && match[1].figure != nullptr;
  };
  const double risk = kRisk / static_cast<double>(std::max<ptrdiff_t>(
                                  1, std::ranges::count_if(matches, is_whole)));  // Bonferroni
  for (Match& match : matches) {
    const auto& [old_side, new_side] = match;
    if (new_side.figure == nullptr) comparison.only_before.push_back(name_point(old_side));
    if (old_side.figure == nullptr) comparison.only_after.push_back(name_point(new_side));
    if (!is_whole(match)) continue;
    PointShift& point =
        comparison.points.emplace_back(PointShift{new_side.run, old_side.figure, new_side.figure});
    point.is_ratio = to_costs(match);
    decide(old_side, new_side, risk, tolerance, point);
  }
  std::ranges::stable_sort(comparison.points, {}, [](const PointShift& point) {
    return std::pair(point.shift, -std::abs(point.change));
  });
  return comparison;
}

}  // namespace hopscope
