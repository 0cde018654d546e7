#include "launch/complaint.hpp"
#include "plan/launcher.hpp"
#include "plan/slurm.hpp"

#include <gtest/gtest.h>

namespace hopscope {
namespace {

const std::string kRule = std::string(74, '-') + "\n";

TEST(Complaint, IsTheWholeMessageBetweenRules) {
  EXPECT_EQ(complaint_in(
                kRule +
                "The launcher was asked for a program, and\nwas unable to find it:\n\n   Program:   none\n" +
                kRule + "2 processes failed to start\n"),
            "The launcher was asked for a program, and was unable to find it: Program: none");
  EXPECT_EQ(complaint_in("Welcome to the cluster\n" + kRule + "Running as root is a bad idea.\n" + kRule),
            "Running as root is a bad idea.");
}

TEST(Complaint, StartsAtTheFirstErrorAndLeavesOutNoise) {
  EXPECT_EQ(
      complaint_in("Warning: Permanently added 'n1' to the list of known hosts.\n" + kRule + "A notice.\n" +
                   kRule + "n1: Permission denied (publickey).\r\nn1: Permission denied (publickey).\r\n"),
      "n1: Permission denied (publickey).");
  EXPECT_EQ(complaint_in(
                "libucs.so(ucs_handle_error+0x2dc) [0x7f]\nCaught signal 11\n==== backtrace ====\n 0 main\n"),
            "Caught signal 11");
  EXPECT_EQ(complaint_in(kRule + "\n" + kRule), "");
  EXPECT_EQ(complaint_in("step 1\nstep 2\n...\n"), "step 2");
  EXPECT_FALSE(complains("all is well\nlibucs.so(ucs_handle_error+0x2dc)\n"));
}

TEST(Complaint, IsOneShortPrintableLine) {
  const std::string said = complaint_in("error: \033[31mred\n" + std::string(5000, 'x'));
  EXPECT_LT(said.size(), 410U);
  EXPECT_EQ(said.find_first_of("\n\033"), std::string::npos);
}

std::string words_for(const Launch& launch, const Launcher& launcher) {
  return join(launcher_words(launch, launcher, "FILE"), " ");
}

TEST(Launcher, TakesTheFlagsThatEveryMpiexecReadsAlike) {
  const Launcher mpiexec{.kind = "mpiexec", .command = "mpiexec"};
  EXPECT_EQ(words_for({{.mpi = true, .ranks = 2}, {}}, mpiexec),
            "mpiexec -n 2 -host localhost,localhost --bind-to none");
  const Launch uneven{{.mpi = true, .ranks = 5, .hosts = 3}, {"a", "b", "c"}};
  EXPECT_EQ(words_for(uneven, mpiexec), "mpiexec -n 5 -machinefile FILE --bind-to none");
  EXPECT_EQ(host_file_for(uneven), "a\na\nb\nb\nc\n");
  EXPECT_EQ(words_for({}, mpiexec), "");
}

TEST(Launcher, ASitesFlagsReplaceOurs) {
  const Launcher flux{
      .kind = "mpiexec",
      .command = "flux",
      .flags = Strings{"run", "-N{nodes}", "-n{ranks}", "--requires=host:{hosts}", "{ranks_per_node}"},
      .args = {"--quiet"}};
  EXPECT_EQ(words_for({{.mpi = true, .ranks = 6, .hosts = 2}, {"a", "b"}}, flux),
            "flux run -N2 -n6 --requires=host:a,b 3 --quiet");
}

TEST(Launcher, PortsAreReadAsSlurmAndHydraWriteThem) {
  for (const char* text : {"60001-60100", "60001:60100", "60001 - 60100"})
    EXPECT_EQ(parse_ports(text).value().last, 60100) << text;
  EXPECT_EQ(parse_ports("5000").value().first, 5000);
  for (const char* text : {"", "0-0", "9-8", "1-70000", "1.5", "a-b", "1-2-3"})
    EXPECT_FALSE(parse_ports(text)) << text;
}

TEST(Slurm, StepsAskForWhatTheJobHasOnTheirNodes) {
  const std::string nodes =
      "   JOB_GRES=gpu:7\n"
      "     Nodes=n[1-2] CPU_IDs=0-3,8 Mem=0 GRES=gpu:a100:2(IDX:0,2),gpu:v100:1(IDX:3),nic:1(IDX:0)\n"
      "     Nodes=n3 CPU_IDs=0 Mem=0 GRES=gpu:1(IDX:0)\n"
      "     Nodes=n4 CPU_IDs=0 Mem=0 GRES=gpu:1(IDX:1),nic:2(IDX:0-1)\n";
  for (const char* request : {"   TresPerJob=gres:gpu:7\n", "   TresPerTask=cpu=4,gres/gpu=1\n"}) {
    const Resources resources(nodes + request);
    EXPECT_EQ(resources.flag_for({"n1", "n2", "n3"}), "--gres=gpu:1");
    EXPECT_EQ(resources.flag_for({"n2"}), "--gpus=3");
    EXPECT_EQ(resources.flag_for({"n4"}), "--gres=gpu:1");
    EXPECT_TRUE(resources.needs_own_step("n1"));
    EXPECT_FALSE(resources.needs_own_step("n3"));
  }
  EXPECT_EQ(
      Resources("Nodes=n1 Mem=0 GRES=gpu:2(IDX:0,2),nic:1(IDX:0)\nTresPerJob=gres/gpu:2").flag_for({"n1"}),
      "--gres=gpu:2,nic:1");
  EXPECT_EQ(Resources(nodes + "   TresPerNode=gres/gpu:2\n   TresPerTask=cpu=4\n").flag_for({"n1"}), "");
}

}  // namespace
}  // namespace hopscope
