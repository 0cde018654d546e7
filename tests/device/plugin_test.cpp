// cuda_p2p on a real GPU, through the program that lies beside this test.
#include "common/files.hpp"
#include "result/store.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <cstdlib>
#include <fstream>

namespace hopscope {
namespace {

struct Ran {
  int exit_status;
  Result result;
};

Ran run_plugin(const std::string& params, const std::string& environment = "") {
  const Path folder = testing::TempDir();
  const Path config = folder / fmt::format("hopscope-device-{}.toml", getpid());
  const Path output = Path(config).replace_extension(".json");
  std::ofstream(config) << "[[run]]\nplugin = \"cuda_p2p\"\n[run.params]\n" << params;
  const int status = std::system(fmt::format("{} {} run {} -o {}", environment,
                                             shell_word(executable_path().parent_path() / "hopscope"),
                                             shell_word(config), shell_word(output))
                                     .c_str());
  Ran ran{WEXITSTATUS(status), parse_result(read_file(output, kMostResultBytes))};
  std::filesystem::remove(config);
  std::filesystem::remove(output);
  return ran;
}

size_t count(const Run& run, const std::string& metric, const Object& at) {
  return static_cast<size_t>(std::ranges::count_if(run.measurements, [&](const Measurement& m) {
    return m.metric == metric && m.value > 0 && m.at.includes(at);
  }));
}

TEST(Plugin, MeasuresAndVerifiesEveryPathOfThisNode) {
  const Ran ran = run_plugin("");
  const hopscope::Run& run = ran.result.runs.at(0);
  if (run.status == Status::skipped) GTEST_SKIP() << run.reason;
  ASSERT_EQ(run.status, Status::ok) << run.reason;
  EXPECT_EQ(ran.exit_status, 0);
  EXPECT_EQ(run.source, Source::measured);
  EXPECT_TRUE(facts_of(run, "corruption").empty());
  const size_t gpus = facts_of(run, "gpu").size();
  EXPECT_EQ(facts_of(run, "pcie_link").size(), gpus);
  EXPECT_EQ(count(run, "bandwidth", {{"path", "local"}}), 2 * gpus);
  EXPECT_EQ(count(run, "bandwidth", {{"memory", "pageable"}}), 2 * gpus);
  EXPECT_GE(count(run, "bandwidth", {{"memory", "pinned"}}), 8 * gpus);
  EXPECT_GE(count(run, "latency", {{"path", "host"}}), gpus);
  EXPECT_EQ(count(run, "bandwidth", {{"peer_access", false}}), 2 * gpus * (gpus - 1));
  EXPECT_EQ(facts_of(run, "skipped_test").size(), gpus == 1 ? 1U : 0U);
}

TEST(Plugin, SweepsSizesThatAreNoMultipleOfAWord) {
  const Ran ran = run_plugin(
      "sizes = [\"3B..48MiB\"]\ntests = [\"host\", \"local\"]\nvariants = \"single\"\ntraffic = \"one_way\"");
  const hopscope::Run& run = ran.result.runs.at(0);
  if (run.status == Status::skipped) GTEST_SKIP() << run.reason;
  EXPECT_EQ(ran.exit_status, 0);
  EXPECT_EQ(count(run, "bandwidth", {{"path", "local"}}), 50 * facts_of(run, "gpu").size());
}

TEST(Plugin, RefusesBuffersBeyondTheFreeMemory) {
  const Ran ran = run_plugin("sizes = \"2TiB\"");
  const hopscope::Run& run = ran.result.runs.at(0);
  if (run.status == Status::skipped) GTEST_SKIP() << run.reason;
  EXPECT_EQ(ran.exit_status, 3);
  EXPECT_TRUE(contains(run.reason, "refused")) << run.reason;
}

TEST(Plugin, SkipsWithTheReasonWhenNoGpuIsVisible) {
  const Ran ran = run_plugin("", "CUDA_VISIBLE_DEVICES=-1");
  EXPECT_EQ(ran.exit_status, 3);
  EXPECT_EQ(ran.result.runs.at(0).status, Status::skipped);
  EXPECT_TRUE(contains(ran.result.runs.at(0).reason, "GPU") ||
              contains(ran.result.runs.at(0).reason, "driver"));
}

}  // namespace
}  // namespace hopscope
