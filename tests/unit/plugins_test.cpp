// The plugins' logic that needs neither MPI nor a GPU.
#include "gatherv/distribution.hpp"
#include "mpi_net/schedule.hpp"
#include "mpi_shm/pairs.hpp"
#include "pci_tree.hpp"
#include "team_arrays.hpp"

#include <hopscope/message_buffers.hpp>

#include <gtest/gtest.h>

#include <set>

namespace hopscope {
namespace {

// 4 sockets of 2 NUMA nodes, each with 2 caches of 4 cores of 2 threads.
Cpus many_sockets() { return Topology("pack:4 numa:2 l3:2(size=33554432) core:4 pu:2").all_cpus(); }

size_t distinct(const Cpus& cpus, int Cpu::*group) {
  std::set<int> seen;
  for (const Cpu& cpu : cpus) seen.insert(cpu.*group);
  return seen.size();
}

TEST(Placement, ThreadsSpreadOverSocketsThenNodesThenCachesThenCores) {
  for (const stream::Layout& layout : stream::thread_layouts(many_sockets(), {1, 3, 4, 8, 16, 64, 65, 128})) {
    const size_t threads = layout.cpus.size();
    EXPECT_EQ(distinct(layout.cpus, &Cpu::package), std::min<size_t>(threads, 4));
    EXPECT_EQ(distinct(layout.cpus, &Cpu::numa), std::min<size_t>(threads, 8));
    EXPECT_EQ(distinct(layout.cpus, &Cpu::cache), std::min<size_t>(threads, 16));
    EXPECT_EQ(distinct(layout.cpus, &Cpu::core), std::min<size_t>(threads, 64));
    EXPECT_EQ(distinct(layout.cpus, &Cpu::id), threads);
  }
  EXPECT_THROW(stream::thread_layouts(many_sockets(), {129}), std::runtime_error);
}

TEST(Placement, ArraysAreSizedFromTheCachesInUse) {
  const auto layouts = stream::thread_layouts(many_sockets(), {1, 4, 64});
  EXPECT_EQ(stream::memory_array_bytes(layouts[0].cpus), size_t{128} << 20);
  EXPECT_EQ(stream::memory_array_bytes(layouts[1].cpus), size_t{512} << 20);
  EXPECT_EQ(stream::memory_array_bytes(layouts[2].cpus), size_t{2048} << 20);
}

TEST(Placement, TheNumaMatrixHasTheJobsCoresAgainstEveryMemory) {
  Cpus job = many_sockets();
  std::erase_if(job, [](const Cpu& cpu) { return cpu.numa != 2 && cpu.numa != 5; });
  const auto layouts = stream::numa_layouts(job, {0, 2, 5});
  ASSERT_EQ(layouts.size(), 6U);
  EXPECT_EQ(layouts[4].cpus.size(), 8U);
  EXPECT_EQ(layouts[4].cpus.front().numa, 5);
  EXPECT_EQ(layouts[4].memory_node, 2);
}

TEST(Placement, PairsAreFoundByWhatTheyShare) {
  for (const std::string placement : {"same_core", "same_cache", "same_socket", "cross_socket"}) {
    const auto places = shm::pair_places(many_sockets(), placement, false);
    ASSERT_EQ(places.size(), 1U);
    EXPECT_EQ(relation(places[0].cpus->first, places[0].cpus->second), placement);
    EXPECT_NE(places[0].cpus->first.id, places[0].cpus->second.id);
  }
  EXPECT_EQ(shm::pair_places(many_sockets(), "matrix", false).size(), 64U * 63 / 2);
  EXPECT_EQ(shm::pair_places(many_sockets(), "matrix", true).size(), 64U * 63);
  EXPECT_TRUE(
      shm::pair_places(Topology("pack:1 l3:1 core:4 pu:1").all_cpus(), "cross_socket", false).empty());
}

TEST(Stream, EveryKernelValidatesAndAFlippedBitDoesNot) {
  using stream::Kernel;
  constexpr size_t kElements = 70016;
  const Pages pages(3 * kElements * sizeof(double));
  auto* data = reinterpret_cast<double*>(pages.data());
  const stream::Arrays arrays{data, data + kElements, data + 2 * kElements, kElements};
  for (const Kernel kernel :
       {Kernel::copy, Kernel::scale, Kernel::add, Kernel::triad, Kernel::write, Kernel::read}) {
    for (const bool streaming : {false, true}) {
      stream::fill_inputs(arrays);
      std::fill_n(arrays.a, kElements, 0);
      double sum = stream::run_kernel(kernel, streaming, arrays, 2);
      EXPECT_TRUE(stream::holds_result(kernel, arrays, sum));
      reinterpret_cast<std::byte*>(kernel == Kernel::read ? arrays.b : arrays.a)[8 * kElements - 3] ^=
          std::byte{1};
      if (kernel == Kernel::read) sum = stream::run_kernel(kernel, streaming, arrays, 1);
      EXPECT_FALSE(stream::holds_result(kernel, arrays, sum));
    }
  }
}

TEST(Messages, EachBufferModeNoticesAFlippedBit) {
  for (const char* mode : {"reused", "fresh", "rotating"}) {
    MessageBuffers sender(mode, 1001, 4, 8192);
    MessageBuffers receiver(mode, 1001, 4, 8192);
    sender.prepare(1);
    receiver.prepare(2);
    std::byte* last = nullptr;
    for (int i = 0; i < 30; ++i) std::memcpy(last = receiver.next_incoming(), sender.next_outgoing(), 1001);
    EXPECT_EQ(receiver.find_corruption(1), std::nullopt) << mode;
    last[1000] ^= std::byte{0x80};
    EXPECT_EQ(receiver.find_corruption(1), 1000U) << mode;
  }
}

TEST(Schedule, EveryPairMeetsOnceAndNoHostTwiceInARound) {
  for (const int hosts : {2, 3, 4, 7, 16, 101}) {
    std::set<net::Pair> met;
    for (int round = 0; round < net::round_count(hosts); ++round) {
      std::set<int> busy;
      for (const auto& [a, b] : net::pairs_in_round(hosts, round)) {
        EXPECT_TRUE(a >= 0 && a < b && b < hosts && busy.insert(a).second && busy.insert(b).second &&
                    met.insert({a, b}).second);
      }
    }
    EXPECT_EQ(std::ssize(met), hosts * (hosts - 1) / 2);
    EXPECT_LE(net::round_count(hosts), hosts);
  }
}

TEST(Schedule, OnlyHostsThatShareAMachineTakeTurns) {
  const net::Pairs pairs = net::pairs_in_round(8, 0);
  EXPECT_EQ(net::waves_of(pairs, {0, 1, 2, 3, 4, 5, 6, 7}, std::vector(8, 1)).size(), 1U);
  EXPECT_EQ(net::waves_of(pairs, std::vector(8, 0), std::vector(8, 4)).size(), 2U);
  EXPECT_EQ(net::waves_of(pairs, std::vector(8, 0), std::vector(8, 1)).size(), 4U);
}

TEST(Schedule, SuspectsStartWithTheWorst) {
  EXPECT_EQ(net::suspects({0, 10, 7, 10, 1, 10, 10, 9}, 0.8, 100), (std::vector<size_t>{4, 2}));
  EXPECT_EQ(net::suspects({0, 10, 7, 10, 1, 10, 10, 9}, 0.8, 1), std::vector<size_t>{4});
}

TEST(Distributions, AllHaveTheMeanAskedFor) {
  for (const char* name : {"equal", "random", "ramp", "spike", "mostly_empty"}) {
    size_t total = 0;
    for (size_t rank = 0; rank < 3500; ++rank) total += gatherv::block_bytes(name, 8, rank, 3500);
    EXPECT_NEAR(static_cast<double>(total) / 3500, 8, 0.25) << name;
  }
}

TEST(Acs, IsUnknownWithoutRootAndSurvivesALoopingList) {
  std::string config(4096, '\0');
  EXPECT_EQ(gpu::acs_redirects(config.substr(0, 64)), std::nullopt);
  config.replace(0x100, 4, std::string("\x01\x00\x01\x10", 4));  // points at itself
  EXPECT_EQ(gpu::acs_redirects(config), false);
  config[0x103] = 0x20;
  config.replace(0x200, 8, std::string("\x0D\x00\x01\x00\x5F\x00\x1D\x00", 8));
  EXPECT_EQ(gpu::acs_redirects(config), true);
  config[0x206] = 0x01;  // source validation alone
  EXPECT_EQ(gpu::acs_redirects(config), false);
}

}  // namespace
}  // namespace hopscope
