#include "common/error.hpp"
#include "common/hostlist.hpp"
#include "common/json.hpp"
#include "common/statistics.hpp"
#include "common/units.hpp"
#include "protocol/node_type.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

namespace hopscope {
namespace {

TEST(Units, DecimalBinaryAndBitPrefixesDiffer) {
  EXPECT_EQ(parse_quantity("4MiB", "B"), 4194304);
  EXPECT_EQ(parse_quantity(" 4 mb ", "B"), 4e6);
  EXPECT_EQ(parse_quantity("100Gb/s", "B/s"), 12.5e9);
  EXPECT_EQ(parse_quantity("100GB/s", "B/s"), 100e9);
  EXPECT_EQ(parse_quantity("2M/s", "1/s"), 2e6);
  EXPECT_DOUBLE_EQ(parse_quantity("2 µs", "s"), 2e-6);
  for (const char* wrong : {"4M", "1,5MiB", "MiB", "4us", "nan", "1e999B"})
    EXPECT_THROW(parse_quantity(wrong, "B"), InputError) << wrong;
}

TEST(Units, ShowThreeDigits) {
  EXPECT_EQ(human_time(2.104e-7), "210 ns");
  EXPECT_EQ(human_time(0.9999e-3), "1.00 ms");
  EXPECT_EQ(human_rate(45.67e9), "45.7 GB/s");
  EXPECT_EQ(human_bytes(33554432), "32 MiB");
  EXPECT_EQ(times(1850.4), "1,850x");
}

TEST(HostList, ExpandsAsSlurmDoes) {
  EXPECT_EQ(expand_hosts("n[08-10,3],login r[1-2]c[1-2] n09"),
            (Strings{"n08", "n09", "n10", "n3", "login", "r1c1", "r1c2", "r2c1", "r2c2"}));
  for (const char* wrong :
       {"n[3-1]", "n[1", "n[]", "-oProxyCommand=x", "a;b", "$(id)", "n*", "n[1-99999999]", "n[0-999][0-999]"})
    EXPECT_THROW(expand_hosts(wrong), InputError) << wrong;
}

TEST(HostList, CompressesWithoutLosingAName) {
  EXPECT_EQ(compress_hosts({"n03", "n01", "n02", "n07", "gpu1", "login"}), "gpu1,login,n[01-03,07]");
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    Strings names;
    for (int i = 0; i < 30; ++i)
      add_once(names,
               fmt::format("{}{:0{}}", random() % 2 == 0 ? "a" : "r1-", random() % 14, 1 + random() % 3));
    Strings back = expand_hosts(compress_hosts(names));
    std::ranges::sort(names);
    std::ranges::sort(back);
    ASSERT_EQ(back, names);
  }
}

TEST(Text, StaysTextInTerminalsAndShells) {
  EXPECT_EQ(printable("a\033[2Jb\xC2\x9B"
                      "c µ"),
            "a [2Jb c µ");
  EXPECT_EQ(shell_word("it's $(x)"), R"('it'\''s $(x)')");
  EXPECT_EQ(suggest("timeuot", {"timeout", "ranks"}), "; did you mean 'timeout'?");
}

TEST(Json, KeepsValuesAndRefusesDamage) {
  const Value value =
      Object{{"a", List{1, 2.5, "x\n\"", true, Value()}}, {"b", Object{{"c", int64_t{1} << 53}}}};
  EXPECT_EQ(parse_json(to_json(value)), value);
  for (const std::string& wrong : Strings{"", "{", "{} {}", R"({"a":nul})", R"({"a":NaN})",
                                          std::string(5000, '[') + std::string(5000, ']')})
    EXPECT_THROW(parse_json(wrong), InputError) << wrong.substr(0, 20);
}

TEST(Statistics, IntervalsAreTheTextbookOrderStatistics) {
  for (const auto& [count, low] : {std::pair{6, 1}, {9, 2}, {20, 6}, {100, 40}}) {
    std::vector<double> values(static_cast<size_t>(count));
    std::iota(values.rbegin(), values.rend(), 1);
    const MedianInterval interval = median_interval(values);
    EXPECT_EQ(interval.low, low);
    EXPECT_EQ(interval.high, count + 1 - low);
    EXPECT_GE(interval.coverage, 0.95);
  }
  EXPECT_DOUBLE_EQ(median_interval({1, 2, 3}).coverage, 0.75);
}

TEST(NodeType, AHostNeedsExactlyOne) {
  const Object gpu{{"name", "gpu"},
                   {"match", Object{{"hosts", "g[01-04],x*"}, {"gpus", 8}}},
                   {"plugins", Strings{"cuda_p2p"}}};
  const Object epyc{{"name", "epyc"}, {"match", Object{{"cpu_model", "epyc"}}}};
  const Object rest{{"name", "rest"}};
  const auto host = [](const char* name, int gpus, const char* cpu) {
    return Object{{"name", name}, {"gpus", gpus}, {"cpu_model", cpu}};
  };
  EXPECT_FALSE(node_type_of(host("g02", 8, "Xeon"), {gpu, epyc}).enables("stream"));
  EXPECT_EQ(node_type_of(host("xy", 8, "Xeon"), {rest, gpu}).type.text("name"), "gpu");
  EXPECT_EQ(node_type_of(host("g02", 7, "Xeon"), {gpu, rest}).type.text("name"), "rest");
  EXPECT_TRUE(contains(node_type_of(host("g05", 8, "Xeon"), {gpu, epyc}).problem, "no node type"));
  EXPECT_TRUE(contains(node_type_of(host("g01", 8, "AMD EPYC 9654"), {gpu, epyc}).problem, "gpu and epyc"));
}

}  // namespace
}  // namespace hopscope
