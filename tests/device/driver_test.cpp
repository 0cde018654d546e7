// The real driver on a real GPU. Without one, every test skips with the reason.
#include "driver.hpp"
#include "chain.hpp"
#include "monitor.hpp"

#include <hopscope/pages.hpp>
#include <hopscope/pattern.hpp>
#include <hopscope/probe.hpp>

#include <gtest/gtest.h>

#include <array>
#include <deque>

namespace hopscope::gpu {
namespace {

constexpr size_t kMiB = size_t{1} << 20;
constexpr double kTimeoutS = 20;

class OnGpu : public testing::Test {
 protected:
  void SetUp() override {
    try {
      driver = open_driver();
    } catch (const Skip& skip) {
      GTEST_SKIP() << skip.what();
    }
  }

  [[nodiscard]] Memory host(size_t size_bytes, bool pinned = true) const {
    static auto& kept =
        *new std::deque<Pages>;  // pinned memory stays registered, and stuck work outlives main()
    const Pages& pages = kept.emplace_back(size_bytes);
    std::ranges::fill(pages.bytes(), std::byte{0});
    if (pinned) driver->pin(pages.bytes());
    return {pages.data(), size_bytes, kHost};
  }

  // The time and whether it was gated.
  Timing run(const Copy& copy, bool gate = true) const {  // NOLINT(modernize-use-nodiscard)
    return driver->time_copies({&copy, 1}, gate, kTimeoutS, {});
  }

  std::unique_ptr<Driver> driver;
};

TEST_F(OnGpu, EveryEngineMovesEveryByteAndNoMore) {
  constexpr size_t kRoom = 9 * kMiB;
  const Memory source = host(kRoom);
  const Memory result = host(kRoom);
  const Memory first = driver->allocate(0, kRoom);
  const Memory second = driver->allocate(0, kRoom);
  for (const Engine engine : {Engine::copy, Engine::kernel}) {
    for (const size_t size : {size_t{1}, size_t{15}, size_t{16}, size_t{4099}, kMiB, 8 * kMiB + 23}) {
      fill_pattern({source.data, kRoom}, size);
      std::fill_n(result.data, kRoom, std::byte{0});
      driver->fill(first, 0, kTimeoutS);
      driver->fill(second, 0, kTimeoutS);
      run({first.part(0, size), source.part(0, size), 0, engine, 2});
      run({second.part(0, size), first.part(0, size), 0, engine, 2});
      run({result.part(0, size), second.part(0, size), 0, engine, 2});
      EXPECT_EQ(driver->find_mismatch(second.part(0, size), size, kTimeoutS), std::nullopt) << size;
      EXPECT_EQ(find_mismatch({result.data, size}, size), std::nullopt) << size;
      EXPECT_TRUE(std::all_of(result.data + size, result.data + kRoom, [](std::byte b) {
        return b == std::byte{0};
      })) << size;
    }
  }
}

TEST_F(OnGpu, VerificationFindsOneFlippedBit) {
  constexpr size_t kSize = 32 * kMiB + 5;
  const Memory staging = host(kSize);
  const Memory device = driver->allocate(0, kSize);
  for (const size_t offset : {size_t{0}, 17 * kMiB + 3, kSize - 1}) {
    driver->fill(device, 7, kTimeoutS);
    run({staging, device, 0});
    ASSERT_EQ(find_mismatch({staging.data, kSize}, 7), std::nullopt);
    staging.data[offset] ^= std::byte{0x10};
    run({device, staging, 0});
    EXPECT_EQ(driver->find_mismatch(device, 7, kTimeoutS), offset);
  }
}

TEST_F(OnGpu, TheGateOpensByItselfWhenQueueingBlocks) {
  const Memory device = driver->allocate(0, kMiB);
  EXPECT_TRUE(run({device, host(kMiB), 0, Engine::copy, 256}).gated);
  // A copy to pageable memory returns only once it is done, which behind the gate it cannot be.
  const Memory pageable = host(kMiB, false);
  driver->fill(device, 3, kTimeoutS);
  EXPECT_FALSE(run({pageable, device, 0}).gated);
  EXPECT_EQ(find_mismatch({pageable.data, kMiB}, 3), std::nullopt);
}

TEST_F(OnGpu, WorkPastItsDeadlineIsLeftAndLaterWorkGoesOn) {
  const Copy slow{driver->allocate(0, 64 * kMiB), host(64 * kMiB), 0, Engine::kernel, 400};
  const Memory other = driver->allocate(0, kMiB);
  EXPECT_THROW(driver->time_copies({&slow, 1}, true, 1e-3, {}), Stuck);
  driver->fill(other, 5, kTimeoutS);
  EXPECT_EQ(driver->find_mismatch(other, 5, kTimeoutS), std::nullopt);
  EXPECT_GT(run({driver->allocate(0, kMiB), other, 0}).seconds.at(0), 0);
}

TEST_F(OnGpu, OpposingCopiesBothArrive) {
  const Memory up = host(16 * kMiB);
  const Memory down = host(16 * kMiB);
  const Memory in = driver->allocate(0, up.size);
  const Memory out = driver->allocate(0, up.size);
  for (const Engine engine : {Engine::copy, Engine::kernel}) {
    const auto seed = static_cast<uint64_t>(engine) + 10;
    fill_pattern({up.data, up.size}, seed);
    driver->fill(out, seed + 10, kTimeoutS);
    const std::array<Copy, 2> copies{{{in, up, 0, engine, 4}, {down, out, 0, engine, 4}}};
    EXPECT_TRUE(driver->time_copies(copies, true, kTimeoutS, {}).gated);
    EXPECT_EQ(driver->find_mismatch(in, seed, kTimeoutS), std::nullopt);
    EXPECT_EQ(find_mismatch({down.data, down.size}, seed + 10), std::nullopt);
  }
}

TEST_F(OnGpu, AChaseFollowsTheChainInHostAndDeviceMemory) {
  const Memory on_host = host(kChainBytes);
  write_chain(on_host.data);
  const Memory on_device = driver->allocate(0, kChainBytes);
  run({on_device, on_host, 0});
  uint32_t end = 5;
  for (int hop = 0; hop < 1000; ++hop) end = next_node(end);
  EXPECT_EQ(driver->chase(0, on_host, 5, 1000, kTimeoutS).node, end);
  EXPECT_EQ(driver->chase(0, on_device, 5, 1000, kTimeoutS).node, end);
}

TEST_F(OnGpu, PeersCopyStagedAndDirect) {
  if (driver->devices().size() < 2) GTEST_SKIP() << "this needs two GPUs";
  const Memory source = driver->allocate(0, 8 * kMiB);
  const Memory destination = driver->allocate(1, 8 * kMiB);
  uint64_t seed = 0;
  const auto arrives = [&](int gpu, Engine engine) {
    driver->fill(source, ++seed, kTimeoutS);
    run({destination, source, gpu, engine});
    return !driver->find_mismatch(destination, seed, kTimeoutS);
  };
  EXPECT_TRUE(arrives(0, Engine::copy));
  if (!driver->can_access_peer(0, 1)) return;
  ASSERT_TRUE(driver->set_peer_access(0, 1, true) && driver->set_peer_access(1, 0, true));
  for (const int gpu : {0, 1}) EXPECT_TRUE(arrives(gpu, Engine::copy) && arrives(gpu, Engine::kernel));
}

TEST_F(OnGpu, NvmlKnowsTheGpuByThePciAddressThatCudaGives) {
  const auto monitor = open_monitor();
  if (!monitor->driver_version()) GTEST_SKIP() << "NVML is not available, or nvml.h was not at build time";
  const Device device = driver->devices().front();
  EXPECT_EQ(device.uuid.size(), 40U);
  EXPECT_TRUE(monitor->nvlinks(device.pci).has_value());
  EXPECT_TRUE(monitor->throttling(device.pci).has_value());
  EXPECT_TRUE(monitor->mig(device.pci).has_value());
  EXPECT_TRUE(monitor->pcie_link(device.pci).max_width.has_value());
  EXPECT_FALSE(monitor->throttling("ffff:ff:1f.0").has_value());
}

}  // namespace
}  // namespace hopscope::gpu
