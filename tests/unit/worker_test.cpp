#include "common/statistics.hpp"
#include "fake_root.hpp"
#include "protocol/cpu_model.hpp"
#include "protocol/node_type.hpp"
#include "worker/limits.hpp"
#include "worker/sampler.hpp"

#include <gtest/gtest.h>

#include <random>
#include <sstream>

namespace hopscope {
namespace {

// A loop on a clock of its own.
struct FakeLoop {
  std::function<double(uint64_t)> cost_s;
  double now_s = 0;

  std::optional<Sampled> sample(const StoppingRule& rule = {}) {
    const hs_loop loop{sizeof(hs_loop),
                       this,
                       [](void* user, uint64_t iterations) {
                         auto& self = *static_cast<FakeLoop*>(user);
                         const double time_s = self.cost_s(iterations);
                         self.now_s += time_s;
                         return time_s;
                       },
                       nullptr,
                       [](void* user) { return static_cast<FakeLoop*>(user)->now_s; },
                       0,
                       0};
    return sample_loop(loop, rule);
  }
};

TEST(Sampler, BatchesUntilTheTimerNoLongerCountsAndIgnoresAColdStart) {
  bool cold = true;
  const auto sampled =
      FakeLoop{[&](uint64_t n) {
        return (std::exchange(cold, false) ? 5e-3 : 0) + 50e-9 + static_cast<double>(n) * 1e-9;
      }}.sample();
  EXPECT_NEAR(median(sampled->values), 1e-9, 1e-12);
  EXPECT_EQ(sampled->stop, HS_STOP_PRECISION);
}

TEST(Sampler, SaysWhenTheBudgetEndedIt) {
  std::mt19937_64 random(1);
  FakeLoop loop{[&](uint64_t n) {
    return static_cast<double>(n) * 1e-3 * std::lognormal_distribution(0.0, 1.0)(random);
  }};
  EXPECT_EQ(loop.sample()->stop, HS_STOP_BUDGET);
  EXPECT_NEAR(loop.now_s, 0.1, 0.02);
}

TEST(Sampler, TakesTheLeastSamplesEvenPastTheBudget) {
  EXPECT_EQ(FakeLoop{[](uint64_t) { return 1.0; }}.sample()->values.size(), 9U);
}

TEST(Sampler, EndsOnALoopThatCostsNothingOrGivesUp) {
  EXPECT_TRUE(FakeLoop{[](uint64_t) { return 0.0; }}.sample());
  EXPECT_FALSE(FakeLoop{[](uint64_t) { return -1.0; }}.sample());
}

// Stopping when the interval looks tight favours lucky streaks, so this tests the two together.
TEST(Sampler, ItsIntervalCoversTheTrueMedianOfSkewedSamples) {
  std::mt19937_64 random(2);
  for (const double scale : {0.02, 0.08, 0.3}) {
    constexpr int kPoints = 1500;
    int covered = 0;
    for (int point = 0; point < kPoints; ++point) {
      const auto sampled =
          FakeLoop{[&](uint64_t n) {
            return static_cast<double>(n) * 1e-3 * (1 + scale * std::exponential_distribution(1.0)(random));
          }}.sample();
      const MedianInterval interval = median_interval(sampled->values);
      const double truth = 1e-3 * (1 + scale * std::log(2.0));
      covered += interval.low <= truth && truth <= interval.high ? 1 : 0;
    }
    std::printf("skew %.2f: the interval covers the median %.1f%% of the time\n", scale,
                100.0 * covered / kPoints);
    EXPECT_GT(covered, 0.93 * kPoints) << scale;
    EXPECT_LT(covered, 0.985 * kPoints) << scale;
  }
}

TEST(NodeType, MatchesNamesAsSitesWriteThem) {
  const auto matches = [](const char* pattern, const Object& host) {
    return node_type_of(host, {Object{{"name", "a"}, {"match", Object{{"hosts", pattern}}}}}).problem.empty();
  };
  const Object with_domain{{"name", "N1"}, {"hostname", "N1.cpu.example"}};
  for (const char* pattern : {"n[1-4]", "n*", "*.cpu.example", "n1.cpu.example"})
    EXPECT_TRUE(matches(pattern, with_domain)) << pattern;
  for (const char* pattern : {"n2", "*.gpu.example", "n[1-4].gpu.example"})
    EXPECT_FALSE(matches(pattern, with_domain)) << pattern;
  EXPECT_TRUE(matches("n[1-4].cpu.example", {{"name", "n1"}}));
  EXPECT_FALSE(matches("*.gpu.example", {{"name", "login1"}}));
  EXPECT_FALSE(matches("10.0.0.[1-2]", {{"name", "10.0.0.3"}}));
  EXPECT_TRUE(matches("n1", {{"name", "n1"}, {"hostname", "ip-17"}}));
}

TEST(CpuModel, IsNamedOnEveryArchitecture) {
  const auto model = [](const char* text) {
    std::istringstream cpuinfo(text);
    return cpu_model_in(cpuinfo);
  };
  EXPECT_EQ(model("processor\t: 0\nmodel\t\t: 17\nmodel name\t: AMD EPYC 9654\npower management:\n\n"),
            "AMD EPYC 9654");
  EXPECT_EQ(model("processor\t: 0\nBogoMIPS\t: 2000.00\nCPU implementer\t: 0x41\nCPU part\t: 0xd4f\n\n"
                  "processor\t: 1\nCPU implementer\t: 0x41\nCPU part\t: 0xd0c\n"),
            "ARM Neoverse-V2");
  EXPECT_EQ(model("model name\t: ARMv8 Processor rev 0 (v8l)\nCPU implementer\t: 0x46\nCPU part\t: 0x001\n"),
            "Fujitsu A64FX");
  EXPECT_EQ(model("CPU implementer\t: 0x99\nCPU part\t: 0xd4f\n"), "Arm implementer 0x99 part 0xd4f");
  EXPECT_EQ(model("processor\t: 0\ncpu\t\t: POWER9, altivec supported\n"), "POWER9, altivec supported");
  EXPECT_EQ(model(""), "unknown");
}

TEST(Limits, TheTightestEnclosingCgroupHoldsInVersion2) {
  const Path root = make_root("v2", {{"proc/meminfo", "MemAvailable: 64000000 kB\n"},
                                     {"proc/self/cgroup", "0::/job/step\n"},
                                     {"sys/fs/cgroup/job/step/memory.max", "max\n"},
                                     {"sys/fs/cgroup/job/step/cpu.max", "max 100000\n"},
                                     {"sys/fs/cgroup/job/memory.max", "4000000000\n"},
                                     {"sys/fs/cgroup/job/memory.current", "3000000000\n"},
                                     {"sys/fs/cgroup/job/memory.stat", "anon 1\ninactive_file 1000000000\n"},
                                     {"sys/fs/cgroup/job/cpu.max", "150000 100000\n"}});
  EXPECT_NEAR(static_cast<double>(available_memory_bytes(root)), 1.9e9, 0.03e9);
  EXPECT_EQ(cpu_quota(root), 1.5);
  std::filesystem::remove_all(root);
}

TEST(Limits, AContainersOwnRootHoldsInVersion1) {
  const Path root =
      make_root("v1", {{"proc/meminfo", "MemAvailable: 64000000 kB\n"},
                       {"proc/self/cgroup", "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n"},
                       {"sys/fs/cgroup/memory/memory.limit_in_bytes", "1000000000\n"},
                       {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n"},
                       {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"}});
  EXPECT_NEAR(static_cast<double>(available_memory_bytes(root)), 0.94e9, 0.02e9);
  EXPECT_EQ(cpu_quota(root), std::nullopt);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace hopscope
