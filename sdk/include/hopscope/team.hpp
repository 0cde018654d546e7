// Pinned threads that run one function together, with a start and an end that cost well under a
// microsecond.
#pragma once

#include <hopscope/placement.hpp>

#include <sched.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <thread>
#include <utility>
#include <vector>

namespace hopscope {

// Waits for `ready` by spinning, and gives the core away if the wait grows long.
template <class Ready>
void spin_until(Ready ready) {
  constexpr int kSpinsBeforeYield = 1 << 14;
  for (int spins = 0; !ready(); spins += spins < kSpinsBeforeYield ? 1 : 0) {
    if (spins == kSpinsBeforeYield) std::this_thread::yield();
  }
}

// Member 0 is the thread that makes the team; it gets its own binding back when the team ends. The
// others spin between calls, so keep a team only while it is measured.
class Team {
 public:
  Team(const Topology& topology, Cpus cpus) : cpus_(std::move(cpus)) {
    errors_.resize(size());
    sched_getaffinity(0, sizeof own_binding_, own_binding_.data());
    try {
      for (size_t member = 1; member < size(); ++member)
        threads_.emplace_back([this, member] { serve(member); });
      run([&](size_t member) { topology.bind(cpus_[member]); });
    } catch (...) {
      disband();
      throw;
    }
  }
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team() { disband(); }

  [[nodiscard]] size_t size() const { return cpus_.size(); }
  [[nodiscard]] const Cpus& cpus() const { return cpus_; }

  // Returns when every member has finished, and rethrows what any of them threw.
  void run(const std::function<void(size_t member)>& work) {
    work_ = &work;
    busy_.store(threads_.size(), std::memory_order_relaxed);
    round_.fetch_add(1, std::memory_order_release);
    attempt(0);
    spin_until([&] { return busy_.load(std::memory_order_acquire) == 0; });
    for (std::exception_ptr& error : errors_) {
      if (error) std::rethrow_exception(std::exchange(error, nullptr));
    }
  }

 private:
  void attempt(size_t member) noexcept {
    try {
      (*work_)(member);
    } catch (...) {
      errors_[member] = std::current_exception();
    }
  }

  void serve(size_t member) {
    for (uint64_t done = 0;; ++done) {
      spin_until([&] { return round_.load(std::memory_order_acquire) != done; });
      if (work_ == nullptr) return;
      attempt(member);
      busy_.fetch_sub(1, std::memory_order_release);
    }
  }

  void disband() {
    work_ = nullptr;
    round_.fetch_add(1, std::memory_order_release);
    for (std::thread& thread : threads_) thread.join();
    sched_setaffinity(0, sizeof own_binding_, own_binding_.data());
  }

  alignas(128) std::atomic<uint64_t> round_{0};
  const std::function<void(size_t)>* work_ = nullptr;
  Cpus cpus_;
  std::array<cpu_set_t, 8> own_binding_{};  // 8,192 CPUs, the kernel's limit

  std::vector<std::exception_ptr> errors_;
  std::vector<std::thread> threads_;
  alignas(128) std::atomic<size_t> busy_{0};
};

}  // namespace hopscope
