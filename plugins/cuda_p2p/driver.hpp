// Everything that the plugin asks of CUDA. Host, local and peer transfers are all one Copy, so a
// single GPU exercises nearly all of the real driver; tests put a model of 8 GPUs in its place.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace hopscope::gpu {

constexpr int kHost = -1;
// In B/s. PCIe's slowest GPU link, generation 3 at x1, moves twice this.
constexpr double kCrawlRate = 0.4e9;

struct Device {
  std::string model;
  std::string pci;  // "0000:3b:00.0"
  std::string uuid;
  uint64_t memory_bytes = 0;
  uint64_t l2_bytes = 0;
};

// Starts on a multiple of 16 bytes.
struct Memory {
  std::byte* data = nullptr;
  size_t size = 0;
  int gpu = kHost;  // CUDA's number of the GPU that holds it

  [[nodiscard]] Memory part(size_t offset, size_t size_bytes) const {
    return {data + offset, size_bytes, gpu};
  }
};

enum class Engine : uint8_t { copy, kernel };

struct Copy {
  Memory dst;
  Memory src;  // of the same size
  int gpu;     // the one that does the work: the source writes, the destination reads
  Engine engine = Engine::copy;
  uint64_t repeats = 1;
};

struct Timing {
  std::vector<double> seconds;  // for each copy, all its repeats
  bool gated;                   // false if the gate was not asked for, or opened by itself
};

struct Chased {
  double seconds;
  uint32_t node;  // where it ended
};

// Work did not finish in time. CUDA cannot cancel it, so it may still write to its memory.
struct Stuck : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Calls throw std::runtime_error when CUDA reports an error. Memory is kept until the process ends.
// Any thread may call, and a call that is blocked on one GPU does not hold up those on others.
class Driver {
 public:
  virtual ~Driver() = default;

  // By CUDA's number. This alone creates no context on them.
  virtual std::vector<Device> devices() = 0;
  virtual uint64_t free_bytes(int gpu) = 0;
  virtual Memory allocate(int gpu, size_t size_bytes) = 0;
  // Page-locks host memory for all GPUs.
  virtual void pin(std::span<std::byte> memory) = 0;

  virtual bool can_access_peer(int gpu, int peer) = 0;
  // One direction. Returns false if the GPU has as many peers as it can take.
  virtual bool set_peer_access(int gpu, int peer, bool on) = 0;

  // See hopscope/pattern.hpp. The GPU that holds the memory does these, so no link is involved.
  virtual void fill(Memory memory, uint64_t seed, double timeout_s) = 0;
  virtual std::optional<size_t> find_mismatch(Memory memory, uint64_t seed, double timeout_s) = 0;

  // Runs the copies at once, each timed by events on a stream of its own. With `gate`, they are all
  // queued behind a kernel that waits for the host, which leaves the cost of launching them out.
  // `meanwhile` is called while they run, perhaps on another thread and after Stuck was thrown.
  virtual Timing time_copies(std::span<const Copy> copies, bool gate, double timeout_s,
                             const std::function<void()>& meanwhile) = 0;
  // One thread of `gpu` follows a chain (see chain.hpp) from `node`.
  virtual Chased chase(int gpu, Memory chain, uint32_t node, uint64_t hops, double timeout_s) = 0;
};

// Throws hopscope::Skip if there is no driver or no GPU.
std::unique_ptr<Driver> open_driver();

}  // namespace hopscope::gpu
