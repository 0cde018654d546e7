#include "watched_driver.hpp"

#include <fmt/format.h>

#include <chrono>
#include <future>
#include <map>
#include <thread>

namespace hopscope::gpu {
namespace {

// Calls run on threads that may outlive them, so they take their arguments by value.
class WatchedDriver final : public Driver {
 public:
  WatchedDriver(std::unique_ptr<Driver> driver, double patience_s)
      : driver_(std::move(driver)), patience_s_(patience_s) {}

  // These three come before any copy, under the deadline for start-up.
  std::vector<Device> devices() override { return driver_->devices(); }
  uint64_t free_bytes(int gpu) override { return driver_->free_bytes(gpu); }
  bool can_access_peer(int gpu, int peer) override { return driver_->can_access_peer(gpu, peer); }

  Memory allocate(int gpu, size_t size_bytes) override {
    return watch({gpu}, 0, [=](Driver& driver) { return driver.allocate(gpu, size_bytes); });
  }

  void pin(std::span<std::byte> memory) override {
    watch({}, static_cast<double>(memory.size()) / kCrawlRate, [=](Driver& driver) { driver.pin(memory); });
  }

  bool set_peer_access(int gpu, int peer, bool on) override {
    return watch({gpu}, 0, [=](Driver& driver) { return driver.set_peer_access(gpu, peer, on); });
  }

  void fill(Memory memory, uint64_t seed, double timeout_s) override {
    watch({memory.gpu}, timeout_s, [=](Driver& driver) { driver.fill(memory, seed, timeout_s); });
  }

  std::optional<size_t> find_mismatch(Memory memory, uint64_t seed, double timeout_s) override {
    return watch({memory.gpu}, timeout_s,
                 [=](Driver& driver) { return driver.find_mismatch(memory, seed, timeout_s); });
  }

  Timing time_copies(std::span<const Copy> copies, bool gate, double timeout_s,
                     const std::function<void()>& meanwhile) override {
    std::vector<int> gpus;
    for (const Copy& copy : copies) gpus.push_back(copy.gpu);
    return watch(gpus, timeout_s, [=, own = std::vector(copies.begin(), copies.end())](Driver& driver) {
      return driver.time_copies(own, gate, timeout_s, meanwhile);
    });
  }

  Chased chase(int gpu, Memory chain, uint32_t node, uint64_t hops, double timeout_s) override {
    return watch({gpu}, timeout_s,
                 [=](Driver& driver) { return driver.chase(gpu, chain, node, hops, timeout_s); });
  }

 private:
  template <class Call>
  std::invoke_result_t<Call, Driver&> watch(const std::vector<int>& gpus, double due_s, Call call) {
    for (const int gpu : gpus) {
      if (!blocked_[gpu].expired()) throw Stuck("an earlier call into CUDA has not returned");
    }
    const auto running = std::make_shared<char>();
    std::packaged_task<std::invoke_result_t<Call, Driver&>(Driver&)> task(std::move(call));
    auto outcome = task.get_future();
    std::thread([task = std::move(task), driver = driver_, running]() mutable { task(*driver); }).detach();
    if (outcome.wait_for(std::chrono::duration<double>(due_s + patience_s_)) == std::future_status::ready)
      return outcome.get();
    for (const int gpu : gpus) blocked_[gpu] = running;
    throw Stuck(fmt::format("a call into CUDA did not return within {:.3g} s", due_s + patience_s_));
  }

  std::shared_ptr<Driver> driver_;
  double patience_s_;
  std::map<int, std::weak_ptr<char>> blocked_;  // by GPU; alive while the call's thread is
};

}  // namespace

std::unique_ptr<Driver> watch_calls(std::unique_ptr<Driver> driver, double patience_s) {
  return std::make_unique<WatchedDriver>(std::move(driver), patience_s);
}

}  // namespace hopscope::gpu
