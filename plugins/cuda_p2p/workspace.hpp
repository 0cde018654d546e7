// The buffers that transfers use, and the test data in them.
#pragma once

#include "machine.hpp"

#include <hopscope/pages.hpp>

#include <deque>
#include <map>
#include <tuple>

namespace hopscope::gpu {

// Data leaves an endpoint from `out` and arrives in `in`, so both directions can run at once.
struct Buffers {
  Memory out;
  Memory in;
};

struct HostPlace {
  int numa = 0;
  bool pinned = true;
  int slot = 0;  // tells apart buffers that are used at the same time

  bool operator<(const HostPlace& other) const {
    return std::tie(numa, pinned, slot) < std::tie(other.numa, other.pinned, other.slot);
  }
};

class Workspace {
 public:
  Workspace(const Machine& machine, size_t gpu_bytes, size_t host_bytes, double timeout_s)
      : machine_(machine), gpu_bytes_(gpu_bytes), host_bytes_(host_bytes), timeout_s_(timeout_s) {}

  // These allocate at their first call.
  Buffers on_gpu(int gpu);
  Buffers on_host(const Probe& probe, const HostPlace& place);
  Memory host_chain(int numa);

  // Gives the copies data that their destinations do not hold yet.
  void prepare(std::span<const Copy> copies);
  // The offset of the first byte that differs from what was prepared.
  std::optional<size_t> find_corruption(const Copy& copy);

  // Stuck work may still write to the buffers that it had, so later transfers get new ones.
  void abandon(int gpu);

 private:
  Memory host_memory(size_t size_bytes, int numa, bool pinned,
                     const std::function<void(std::span<std::byte>)>& first_touch);
  [[nodiscard]] uint64_t seed_of(const Memory& source) const;

  const Machine& machine_;
  size_t gpu_bytes_;
  size_t host_bytes_;
  double timeout_s_;
  uint64_t round_ = 0;
  std::map<int, Buffers> gpus_;
  std::map<HostPlace, Buffers> hosts_;
  std::map<int, Memory> chains_;
  std::deque<Pages> pages_;
};

}  // namespace hopscope::gpu
