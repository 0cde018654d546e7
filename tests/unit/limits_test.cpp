#include "analysis/limits.hpp"
#include "analysis/comparison.hpp"
#include "result/merge.hpp"

#include <gtest/gtest.h>

namespace hopscope {
namespace {

Result result_of(const std::string& host, const std::vector<double>& launches) {
  const Measurement figure{"test", "reading", "dB", launches.front(),           true,
                           {},     {},        {},   Stats{.launches = launches}};
  return {.hosts = {{{"name", host}}},
          .runs = {{.name = "run", .plugin = "p", .hosts = {host}, .measurements = {figure}}}};
}

Result fleet_of(const std::vector<double>& values) {
  Result fleet;
  for (size_t i = 0; i < values.size(); ++i) {
    Result node = result_of("n" + std::to_string(i), std::vector(5, values[i]));
    node.runs[0].expectations = {{.within_fleet = 0.1, .origin = "here"}};
    merge(node, fleet);
  }
  return fleet;
}

TEST(Merge, TheSameRunOnOtherHostsIsOneRun) {
  Result fleet = fleet_of({10, 10, 10});
  ASSERT_EQ(fleet.runs.size(), 1);
  EXPECT_EQ(fleet.runs[0].measurements.at(2).at.text("host"), "n2");
  EXPECT_EQ(fleet.runs[0].expectations.size(), 1);

  Result crashed = result_of("n3", {10});
  crashed.runs[0].status = Status::crashed;
  crashed.runs[0].reason = "why";
  crashed.runs[0].expectations = fleet.runs[0].expectations;
  merge(crashed, fleet);
  EXPECT_EQ(fleet.runs[0].reason, "n3: why");

  merge(result_of("n1", {10}), fleet);
  EXPECT_EQ(fleet.runs.at(1).name, "run #2");
}

TEST(Merge, NoHostsLimitIsLost) {
  Result fleet = fleet_of({10});
  Result stricter = result_of("n1", {10});
  stricter.runs[0].expectations = {{.min = 20, .origin = "here"}};
  merge(stricter, fleet);
  EXPECT_EQ(check_limits(fleet, fleet.runs.at(1)).misses.size(), 1);
}

TEST(Limits, ATypesLimitIsForLinksWithinTheType) {
  Result result{.hosts = {{{"name", "a"}, {"node_type", "fast"}},
                          {{"name", "b"}, {"node_type", "fast"}},
                          {{"name", "c"}}},
                .runs = {{.name = "run",
                          .plugin = "p",
                          .hosts = {"a", "b", "c"},
                          .expectations = {{.min = 5, .node_type = "fast"}}}}};
  for (const char* dst : {"b", "c"})
    result.runs[0].measurements.push_back(
        make_measurement("t", "bandwidth", 1, {}, {{"src", "a"}, {"dst", dst}}));
  EXPECT_EQ(check_limits(result, result.runs[0]).misses.size(), 1);
}

TEST(Limits, AFleetLimitHoldsForFiguresOfEitherSign) {
  for (const std::vector<double>& values :
       {std::vector{10.0, 9.5, 8.0, 10.0}, {-10.0, -10.5, -12.0, -10.0}}) {
    const Result fleet = fleet_of(values);
    const LimitCheck check = check_limits(fleet, fleet.runs[0]);
    ASSERT_EQ(check.misses.size(), 1);
    EXPECT_EQ(check.misses[0].host, "n2");
  }
}

TEST(Limits, TooSmallAFleetNeedsAFixedLimit) {
  Result fleet = fleet_of({10, 10});
  EXPECT_TRUE(contains(check_limits(fleet, fleet.runs[0]).unmeasured.at(0), "n[0-1]"));
  fleet.runs[0].expectations.push_back({.min = 5});
  EXPECT_EQ(check_limits(fleet, fleet.runs[0]).unmeasured, Strings{});
}

TEST(Compare, FiguresMayBeZeroOrNegative) {
  const auto shift = [](double before, double after) {
    return compare(result_of("a", std::vector(5, before)), result_of("b", std::vector(5, after)), 0.1)
        .points.at(0)
        .shift;
  };
  EXPECT_EQ(shift(500, 0), Shift::slower);
  EXPECT_EQ(shift(0, 500), Shift::faster);
  EXPECT_EQ(shift(0, 0), Shift::same);
  EXPECT_EQ(shift(-3, -9), Shift::slower);
}

TEST(Compare, EachHostOfAFleetIsItsOwnCounterpart) {
  const Result before = fleet_of({10, 10, 10});
  const Result after = fleet_of({10, 1, 10});
  const Comparison comparison = compare(before, after, 0.1);
  ASSERT_EQ(comparison.count(Shift::slower), 1);
  EXPECT_EQ(comparison.points[0].after->at.text("host"), "n1");
  EXPECT_EQ(compare(after, result_of("n1", std::vector(5, 10.0)), 0.1).count(Shift::faster), 1);
}

}  // namespace

}  // namespace hopscope
