// Seeded trials: planted faults are found at least 95% of the time, and clean noisy results raise a
// warning at most 1% of the time, however many figures they hold.
#include "analysis/analysis.hpp"
#include "analysis/comparison.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace hopscope {
namespace {

class Trials : public testing::Test {
 protected:
  double uniform(double low, double high) { return std::uniform_real_distribution(low, high)(random_); }
  double log_uniform(double low, double high) { return std::exp(uniform(std::log(low), std::log(high))); }
  int pick(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }
  double noise(double sigma) { return std::lognormal_distribution(0.0, sigma)(random_); }

  // From 1 B to 64 MiB. From 2^`step` bytes on, each byte costs `factor` times as much.
  void add_sweep(hopscope::Run& run, double outliers, int step = 99, double factor = 1) {
    const double latency_s = log_uniform(0.2e-6, 20e-6);
    const double rate = log_uniform(1e9, 25e9);
    const double sigma = uniform(0.01, 0.08);
    const std::string test = "t" + std::to_string(run.measurements.size());
    for (int power = 0; power <= 26; ++power) {
      const double time_s = (latency_s + std::exp2(power) / rate) * (power >= step ? factor : 1) *
                            noise(sigma) * (uniform(0, 1) < outliers ? uniform(2, 10) : 1);
      run.measurements.push_back(
          make_measurement(test, "latency", time_s, {Operation::message}, {{"bytes", int64_t{1} << power}}));
    }
  }

  // `slowdown` gives the factor of each link.
  Result mesh(int hosts, const std::function<double(int, int)>& slowdown) {
    Result result{.runs = {{"links", "any"}}};
    const double sigma = uniform(0.01, 0.07);
    for (int src = 0; src < hosts; ++src) {
      for (int dst = 0; dst < hosts; ++dst) {
        const Object at{
            {"src", "n" + std::to_string(src)}, {"dst", "n" + std::to_string(dst)}, {"path", "net"}};
        if (src != dst)
          result.runs[0].measurements.push_back(make_measurement(
              "pairs", "bandwidth", 12e9 * noise(sigma) / slowdown(src, dst), {Operation::message}, at));
      }
    }
    return result;
  }

  static std::vector<Finding> alarms(Result result) {
    analyse(result);
    std::erase_if(result.findings, [](const Finding& finding) { return finding.severity == Severity::info; });
    return result.findings;
  }

  static double share(int trials, const std::function<bool()>& trial) {
    int hits = 0;
    for (int i = 0; i < trials; ++i) hits += trial() ? 1 : 0;
    std::printf("%s: %d of %d\n", testing::UnitTest::GetInstance()->current_test_info()->name(), hits,
                trials);
    return static_cast<double>(hits) / trials;
  }

 private:
  std::mt19937_64 random_{20270102};
};

TEST_F(Trials, PlantedStepsAreFoundWhereTheyAre) {
  EXPECT_GE(share(1000,
                  [&] {
                    const int step = pick(4, 24);
                    Result result{.runs = {{"sweep", "any"}}};
                    add_sweep(result.runs[0], 0.01, step, uniform(2, 6));
                    analyse(result);
                    return std::ranges::any_of(result.findings, [&](const Finding& finding) {
                      return finding.id == "size.step" && finding.at.integer("bytes") == int64_t{1} << step;
                    });
                  }),
            0.95);
}

TEST_F(Trials, StepsThatCostThroughputAreWarnings) {
  EXPECT_GE(share(500,
                  [&] {
                    Result result{.runs = {{"sweep", "any"}}};
                    add_sweep(result.runs[0], 0.01, pick(22, 24), uniform(2.2, 6));
                    return !alarms(result).empty();
                  }),
            0.95);
}

TEST_F(Trials, CleanSweepsWithOutliersRaiseNoWarning) {
  for (const auto& [sweeps, trials] : {std::pair{1, 1000}, {4, 500}, {40, 200}, {250, 100}}) {
    EXPECT_LE(share(trials,
                    [&, count = sweeps] {
                      Result result{.runs = {{"sweeps", "any"}}};
                      for (int i = 0; i < count; ++i) add_sweep(result.runs[0], 0.02);
                      return !alarms(result).empty();
                    }),
              0.01)
        << sweeps;
  }
}

TEST_F(Trials, APlantedSlowPairIsNamedAlone) {
  EXPECT_GE(share(500,
                  [&] {
                    const int hosts = pick(4, 24);
                    const int a = pick(0, hosts - 2);
                    const int b = pick(a + 1, hosts - 1);
                    const double factor = uniform(2, 10);
                    const auto found = alarms(mesh(hosts, [&](int src, int dst) {
                      return std::min(src, dst) == a && std::max(src, dst) == b ? factor : 1;
                    }));
                    return found.size() == 1 && found[0].id == "link.slow" && found[0].links.size() == 2 &&
                           std::ranges::count(found[0].links,
                                              Link{"n" + std::to_string(a), "n" + std::to_string(b)}) == 1;
                  }),
            0.95);
}

TEST_F(Trials, APlantedSlowDirectionIsAsymmetric) {
  EXPECT_GE(share(500,
                  [&] {
                    const auto found =
                        alarms(mesh(pick(2, 24), [&, factor = uniform(2, 10)](int src, int dst) {
                          return src == 1 && dst == 0 ? factor : 1;
                        }));
                    return found.size() == 1 && found[0].id == "link.asymmetric" &&
                           found[0].links == std::vector<Link>{{"n1", "n0"}};
                  }),
            0.95);
}

TEST_F(Trials, APlantedSlowHostIsNamedWithItsDirection) {
  EXPECT_GE(share(500,
                  [&] {
                    const int hosts = pick(4, 24);
                    const int slow = pick(0, hosts - 1);
                    const bool both = pick(0, 1) == 1;
                    const auto found = alarms(mesh(hosts, [&, factor = uniform(1.6, 10)](int src, int dst) {
                      return src == slow || (both && dst == slow) ? factor : 1;
                    }));
                    return found.size() == 1 && found[0].at.text("endpoint") == "n" + std::to_string(slow) &&
                           found[0].at.text("direction") == (both ? "both" : "sending");
                  }),
            0.95);
}

TEST_F(Trials, CleanMeshesRaiseNoWarning) {
  for (const auto& [hosts, trials] :
       {std::pair{2, 1000}, {3, 1000}, {4, 1000}, {8, 500}, {30, 200}, {100, 20}}) {
    EXPECT_LE(share(trials,
                    [&, count = hosts] { return !alarms(mesh(count, [](int, int) { return 1; })).empty(); }),
              0.01)
        << hosts;
  }
}

TEST_F(Trials, GroupsOfFasterLinksAreADesignAndHideNoFault) {
  const auto two_kinds = [](int src, int dst) { return src / 4 == dst / 4 ? 1.0 : 3.0; };
  EXPECT_LE(share(300, [&] { return !alarms(mesh(pick(6, 8), two_kinds)).empty(); }), 0.01);
  EXPECT_GE(share(300,
                  [&] {
                    const auto found = alarms(mesh(8, [&](int src, int dst) {
                      return two_kinds(src, dst) * (src == 1 && dst == 6 ? 3 : 1);
                    }));
                    return found.size() == 1 && found[0].links == std::vector<Link>{{"n1", "n6"}};
                  }),
            0.95);
}

TEST_F(Trials, ComparisonsRestOnLaunchesAndCorrectForManyPoints) {
  const auto measure = [&](size_t launches, double slowdown) {
    Result result{.runs = {{"run", "any"}}};
    for (int point = 0; point < 50; ++point) {
      Measurement m = make_measurement("t", "latency", 1, {}, {{"bytes", point}});
      m.stats = Stats{.samples = 1000, .ci_low = 1, .ci_high = 1};
      while (m.stats->launches.size() < launches)
        m.stats->launches.push_back(noise(point % 2 == 0 ? 0.1 : 0.5) * (point == 0 ? slowdown : 1));
      result.runs[0].measurements.push_back(m);
    }
    return result;
  };
  EXPECT_LE(share(200, [&] { return compare(measure(10, 1), measure(10, 1), 0.1).count(Shift::slower) > 0; }),
            0.02);
  EXPECT_GE(share(200, [&] { return compare(measure(10, 1), measure(10, 2), 0.1).count(Shift::slower) > 0; }),
            0.99);
  const Comparison thin = compare(measure(1, 1), measure(1, 2), 0.1);
  EXPECT_EQ(thin.count(Shift::inconclusive), 50U);
  EXPECT_GE(thin.points.front().launches_needed, 3);
}

}  // namespace
}  // namespace hopscope
