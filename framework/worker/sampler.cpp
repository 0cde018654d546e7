#include "worker/sampler.hpp"

#include "common/process.hpp"
#include "common/statistics.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace hopscope {
namespace {

// Reading a clock costs some 30 ns and waking a team or a peer rank about 1 us: under half a percent
// of this. Longer samples would each catch a timer tick.
constexpr double kDefaultSampleS = 250e-6;
// Samples taken within a moment of each other agree better than the machine does with itself, so a
// point goes on for this part of its budget even when its interval is already tight.
constexpr double kLeastBudgetUsed = 0.05;
constexpr size_t kMostSamples = 2000;
class Clocked {
 public:
  explicit Clocked(const hs_loop& loop) : loop_(loop), start_s_(now_s()) {}

  std::optional<double> batch(uint64_t iterations) {
    const double time_s = loop_.time(loop_.user, iterations);
    const bool abandoned = !std::isfinite(time_s) || time_s < 0;
    std::array<double, 3> shared{abandoned ? 0 : time_s, now_s() - start_s_, abandoned ? 1.0 : 0.0};
    if (loop_.max_over_ranks != nullptr) loop_.max_over_ranks(loop_.user, shared.data(), shared.size());
    elapsed_s_ = shared[1];
    return shared[2] > 0 ? std::nullopt : std::optional(shared[0]);
  }

  [[nodiscard]] double elapsed_s() const { return elapsed_s_; }

 private:
  [[nodiscard]] double now_s() const { return loop_.now != nullptr ? loop_.now(loop_.user) : clock_s(); }

  const hs_loop& loop_;
  double start_s_;
  double elapsed_s_ = 0;
};

// Warms up and finds the batch size. Two batches in a row must be long enough: a single one may
// have been slowed by first-touch faults, connection set-up or an interrupt. The last of them is
// warm, and is kept as the first sample.
std::optional<Sampled> calibrate(Clocked& clocked, double sample_s, uint64_t most_iterations) {
  uint64_t iterations = 1;
  for (int long_enough = 0;;) {
    const auto time_s = clocked.batch(iterations);
    if (!time_s) return std::nullopt;
    if (*time_s >= sample_s || iterations == most_iterations) {
      if (++long_enough == 2) return Sampled{{*time_s / static_cast<double>(iterations)}, iterations};
      continue;
    }
    long_enough = 0;
    const double growth = std::min(1.2 * sample_s / std::max(*time_s, 1e-12), 10.0);
    iterations =
        std::min(static_cast<uint64_t>(std::ceil(static_cast<double>(iterations) * growth)), most_iterations);
  }
}

bool is_precise(const std::vector<double>& values, double precision) {
  const MedianInterval interval = median_interval(values);
  return interval.coverage >= 0.95 && (interval.high - interval.low) / 2 <= precision * interval.median;
}

}  // namespace

std::optional<Sampled> sample_loop(const hs_loop& loop, const StoppingRule& rule) {
  Clocked clocked(loop);
  auto sampled = calibrate(clocked, loop.min_sample_s > 0 ? loop.min_sample_s : kDefaultSampleS,
                           loop.max_iterations > 0 ? loop.max_iterations : kMostIterations);
  if (!sampled) return std::nullopt;
  std::vector<double>& values = sampled->values;
  const auto least = static_cast<size_t>(rule.min_samples);
  // Looking after every sample would stop on lucky streaks, and the interval would cover too seldom.
  for (size_t next_look = least;;) {
    const bool spent = values.size() >= least &&
                       (clocked.elapsed_s() >= rule.point_budget_s || values.size() >= kMostSamples);
    if (spent ||
        (values.size() >= next_look && clocked.elapsed_s() >= kLeastBudgetUsed * rule.point_budget_s)) {
      if (is_precise(values, rule.precision)) sampled->stop = HS_STOP_PRECISION;
      if (spent || sampled->stop == HS_STOP_PRECISION) return sampled;
      next_look = 2 * values.size();
    }
    const auto time_s = clocked.batch(sampled->iterations);
    if (!time_s) return std::nullopt;
    values.push_back(*time_s / static_cast<double>(sampled->iterations));
  }
}

}  // namespace hopscope
