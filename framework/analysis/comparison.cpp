#include "analysis/comparison.hpp"

#include <boost/math/distributions/students_t.hpp>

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
  const Run* run;
  const Measurement* figure;
  double core_distance_s;
  std::vector<double> logs = {};  // of each launch's time, or the inverse of its rate
};

struct Sides {
  std::vector<std::string> keys;
  std::unordered_map<std::string, Side> by_key;
};

// Imported runs have no names to match by, and a table that comes again is another launch.
Sides sides_of(const Result& result) {
  Sides sides;
  for (const Run& run : result.runs) {
    const double distance_s = core_distance_s(run);
    for (size_t i = 0; !is_experiment(run) && i < run.measurements.size(); ++i) {
      const Measurement& m = run.measurements[i];
      const std::string key =
          (run.source == Source::imported ? "" : run.name.substr(0, run.name.find(" #"))) +
          (run.source == Source::simulated ? "\t" : "\n") + point_key(m);
      const auto [place, is_new] = sides.by_key.try_emplace(key, Side{&run, &m, distance_s});
      if (is_new) sides.keys.push_back(key);
      for (const double value :
           m.stats && !m.stats->launches.empty() ? m.stats->launches : std::vector{m.value}) {
        if (value > 0) place->second.logs.push_back(m.higher_is_better ? -std::log(value) : std::log(value));
      }
    }
  }
  return sides;
}

struct Summary {
  double mean;
  double variance;
  double count;  // as many independent launches as these are worth
};

Summary summarise(const std::vector<double>& logs) {
  const auto n = static_cast<double>(logs.size());
  const double mean = std::accumulate(logs.begin(), logs.end(), 0.0) / n;
  double squares = 0;
  double neighbours = 0;
  for (size_t i = 0; i < logs.size(); ++i) {
    squares += (logs[i] - mean) * (logs[i] - mean);
    if (i > 0) neighbours += (logs[i] - mean) * (logs[i - 1] - mean);
  }
  // A machine stays fast or slow for several launches in a row, which then count for less.
  const double correlation = squares > 0 ? std::clamp(neighbours / squares, 0.0, 0.5) : 0;
  return {mean, std::max(squares / std::max(n - 1, 1.0), kLeastSigma * kLeastSigma),
          n * (1 - correlation) / (1 + correlation)};
}

double t_quantile(double freedom, double risk) {
  return boost::math::quantile(boost::math::complement(boost::math::students_t(freedom), risk / 2));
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

// Welch's interval, on logarithms since launches scatter by factors.
void decide(const Side& before, const Side& after, double risk, double tolerance, PointShift& point) {
  const Summary a = summarise(before.logs);
  const Summary b = summarise(after.logs);
  const double change = b.mean - a.mean;
  const double margin = std::log1p(tolerance);
  point.slowdown = std::exp(change);
  const auto launches = static_cast<double>(std::min(before.logs.size(), after.logs.size()));
  const bool exact = before.run->source == Source::simulated;
  if (!exact && launches < kLeastLaunches) {
    point.launches_needed = kUsualLaunches;
    return;
  }
  const double va = a.variance / a.count;
  const double vb = b.variance / b.count;
  const double freedom = (va + vb) * (va + vb) * std::max(launches - 1, 1.0) / (va * va + vb * vb);
  const double half = exact ? 0 : std::min(t_quantile(freedom, risk) * std::sqrt(va + vb), 50.0);
  point.interval = {std::exp(change - half), std::exp(change + half)};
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
  return side.run->name + ": " + side.figure->test + " (" + describe(side.figure->at) + ")";
}

}  // namespace

Comparison compare(const Result& before, const Result& after, double tolerance) {
  Comparison comparison{differences_between(before, after), {}, {}, {}};
  const Sides old_sides = sides_of(before);
  const Sides new_sides = sides_of(after);
  std::vector<std::pair<const Side*, const Side*>> matched;
  for (const std::string& key : old_sides.keys) {
    const Side& side = old_sides.by_key.at(key);
    const auto other = new_sides.by_key.find(key);
    if (other == new_sides.by_key.end()) comparison.only_before.push_back(name_point(side));
    if (other != new_sides.by_key.end() && !side.logs.empty() && !other->second.logs.empty())
      matched.emplace_back(&side, &other->second);
    // A figure printed as zero has no ratio to another.
    if (other != new_sides.by_key.end() && side.logs.empty() != other->second.logs.empty()) {
      (side.logs.empty() ? comparison.only_after : comparison.only_before)
          .push_back(name_point(side) + ", which is zero in the other");
    }
  }
  for (const std::string& key : new_sides.keys) {
    if (!old_sides.by_key.contains(key))
      comparison.only_after.push_back(name_point(new_sides.by_key.at(key)));
  }
  for (const auto& [old_side, new_side] : matched) {
    PointShift& point =
        comparison.points.emplace_back(PointShift{new_side->run, old_side->figure, new_side->figure});
    decide(*old_side, *new_side, kRisk / static_cast<double>(matched.size()), tolerance,
           point);  // Bonferroni
  }
  std::ranges::stable_sort(comparison.points, {}, [](const PointShift& point) {
    return std::pair(point.shift, -std::abs(std::log(point.slowdown)));
  });
  return comparison;
}

}  // namespace hopscope
