// The only file that calls the CUDA runtime. Every wait for the GPU has a deadline, since a copy may be stuck
// for good. Calls that block inside CUDA, such as a pageable copy, are left to watch_calls().
#include "driver.hpp"
#include "kernels.hpp"

#include <hopscope/probe.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include <map>

namespace hopscope::gpu {
namespace {

// Queueing a batch takes about a millisecond. A gate that stays shut much longer means that a call
// is blocking on it, as one does when CUDA's queue is full.
constexpr double kGateTimeoutS = 0.25;

void check(cudaError_t error, const char* call) {
  if (error == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would report it again
  throw std::runtime_error(fmt::format("{}: {}", call, cudaGetErrorString(error)));
}

// A stream with the events that time it.
struct Lane {
  int gpu;
  cudaStream_t stream = nullptr;
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
};

struct Context {
  int multiprocessors = 0;
  unsigned long long* first_mismatch = nullptr;
  int next_chaser = 0;
  std::vector<Lane> lanes;
};

class CudaDriver final : public Driver {
 public:
  explicit CudaDriver(int count) : contexts_(static_cast<size_t>(count)) {}

  std::vector<Device> devices() override {
    std::vector<Device> out;
    for (int gpu = 0; gpu < std::ssize(contexts_); ++gpu) {
      cudaDeviceProp p{};
      check(cudaGetDeviceProperties(&p, gpu), "cudaGetDeviceProperties");
      std::string uuid = "GPU";
      for (int i = 0; i < 16; ++i)
        uuid += fmt::format("{}{:02x}", i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-" : "",
                            static_cast<unsigned char>(p.uuid.bytes[i]));
      out.push_back({p.name, fmt::format("{:04x}:{:02x}:{:02x}.0", p.pciDomainID, p.pciBusID, p.pciDeviceID),
                     uuid, p.totalGlobalMem, static_cast<uint64_t>(p.l2CacheSize)});
    }
    return out;
  }

  uint64_t free_bytes(int gpu) override {
    enter(gpu);
    size_t free = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
    return free;
  }

  Memory allocate(int gpu, size_t size_bytes) override {
    enter(gpu);
    void* data = nullptr;
    check(cudaMalloc(&data, size_bytes), "cudaMalloc");
    return {static_cast<std::byte*>(data), size_bytes, gpu};
  }

  void pin(std::span<std::byte> memory) override {
    check(cudaHostRegister(memory.data(), memory.size(), cudaHostRegisterPortable | cudaHostRegisterMapped),
          "cudaHostRegister");
  }

  bool can_access_peer(int gpu, int peer) override {
    int can = 0;
    check(cudaDeviceCanAccessPeer(&can, gpu, peer), "cudaDeviceCanAccessPeer");
    return can != 0;
  }

  bool set_peer_access(int gpu, int peer, bool on) override {
    enter(gpu);
    const cudaError_t error = on ? cudaDeviceEnablePeerAccess(peer, 0) : cudaDeviceDisablePeerAccess(peer);
    if (error != cudaErrorTooManyPeers && error != cudaErrorPeerAccessAlreadyEnabled &&
        error != cudaErrorPeerAccessNotEnabled) {
      check(error, on ? "cudaDeviceEnablePeerAccess" : "cudaDeviceDisablePeerAccess");
    }
    cudaGetLastError();
    return error != cudaErrorTooManyPeers;
  }

  void fill(Memory memory, uint64_t seed, double timeout_s) override {
    const Lane lane = lane_of(memory.gpu, 0);
    kernels::fill(lane.stream, memory.data, memory.size, seed);
    mark_stop(lane);
    await({&lane, 1}, timeout_s);
  }

  std::optional<size_t> find_mismatch(Memory memory, uint64_t seed, double timeout_s) override {
    const Lane lane = lane_of(memory.gpu, 0);
    unsigned long long* first = contexts_[memory.gpu].first_mismatch;
    check(cudaMemsetAsync(first, 0xFF, sizeof *first, lane.stream), "cudaMemsetAsync");
    kernels::compare(lane.stream, memory.data, memory.size, seed, first);
    check(cudaMemcpyAsync(&mailbox_->first_mismatch, first, sizeof *first, cudaMemcpyDefault, lane.stream),
          "cudaMemcpyAsync");
    mark_stop(lane);
    await({&lane, 1}, timeout_s);
    return mailbox_->first_mismatch < memory.size ? std::optional<size_t>(mailbox_->first_mismatch)
                                                  : std::nullopt;
  }

  Timing time_copies(std::span<const Copy> copies, bool gate, double timeout_s,
                     const std::function<void()>& meanwhile) override {
    // Making a stream or a context may wait for running kernels, so it comes before any gate.
    std::vector<Lane> lanes;
    std::map<int, size_t> used;
    for (const Copy& copy : copies) lanes.push_back(lane_of(copy.gpu, used[copy.gpu]++));
    close_gate();
    for (size_t i = 0; i < copies.size(); ++i) {
      mark_start(lanes[i], gate);
      enqueue(copies[i], lanes[i].stream);
      mark_stop(lanes[i]);
    }
    mailbox_->gate_open = 1;
    if (meanwhile) meanwhile();
    await(lanes, timeout_s);
    Timing timing{{}, gate && mailbox_->gate_expired == 0};
    // Streams may share a hardware queue and so start late. All count from the first start on their GPU.
    for (const Lane& lane : lanes) {
      const Lane& first = *std::ranges::find(lanes, lane.gpu, &Lane::gpu);
      timing.seconds.push_back(std::max(elapsed_s(lane, lane), elapsed_s(first, lane)));
    }
    return timing;
  }

  Chased chase(int gpu, Memory chain, uint32_t node, uint64_t hops, double timeout_s) override {
    const Lane lane = lane_of(gpu, 0);
    Context& context = contexts_[gpu];
    // Multiprocessors lie at different distances from the link, so they take turns. The stride is a prime
    // above any count of them, so it reaches all.
    context.next_chaser = (context.next_chaser + 1009) % context.multiprocessors;
    close_gate();
    mark_start(lane, true);
    kernels::chase(lane.stream, on_device(chain), node, hops, context.next_chaser, context.multiprocessors,
                   mailbox_);
    mark_stop(lane);
    mailbox_->gate_open = 1;
    await({&lane, 1}, timeout_s);
    return {elapsed_s(lane, lane), mailbox_->chase_end};
  }

 private:
  Context& enter(int gpu) {
    check(cudaSetDevice(gpu), "cudaSetDevice");
    if (mailbox_ == nullptr) make_mailbox();
    Context& context = contexts_[gpu];
    if (context.multiprocessors == 0) {
      check(kernels::load(), "loading the kernels");
      check(cudaMalloc(reinterpret_cast<void**>(&context.first_mismatch), sizeof *context.first_mismatch),
            "cudaMalloc");
      check(cudaDeviceGetAttribute(&context.multiprocessors, cudaDevAttrMultiProcessorCount, gpu),
            "cudaDeviceGetAttribute");
    }
    return context;
  }

  // With unified addressing, memory from cudaHostAlloc has one address on the host and all GPUs.
  void make_mailbox() {
    check(cudaHostAlloc(reinterpret_cast<void**>(&mailbox_), sizeof *mailbox_,
                        cudaHostAllocPortable | cudaHostAllocMapped),
          "cudaHostAlloc");
  }

  Lane lane_of(int gpu, size_t index) {
    std::vector<Lane>& lanes = enter(gpu).lanes;
    while (lanes.size() <= index) {
      Lane& lane = lanes.emplace_back(Lane{gpu});
      check(cudaStreamCreateWithFlags(&lane.stream, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
      check(cudaEventCreate(&lane.start), "cudaEventCreate");
      check(cudaEventCreate(&lane.stop), "cudaEventCreate");
    }
    return lanes[index];
  }

  // Registered memory may have another address on the GPU.
  static std::byte* on_device(const Memory& memory) {
    void* address = memory.data;
    if (memory.gpu == kHost)
      check(cudaHostGetDevicePointer(&address, memory.data, 0), "cudaHostGetDevicePointer");
    return static_cast<std::byte*>(address);
  }

  void close_gate() {
    mailbox_->gate_open = 0;
    mailbox_->gate_expired = 0;
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }

  void mark_start(const Lane& lane, bool gate) {
    enter(lane.gpu);
    if (gate) kernels::gate(lane.stream, mailbox_, kGateTimeoutS);
    check(cudaEventRecord(lane.start, lane.stream), "cudaEventRecord");
  }

  static void mark_stop(const Lane& lane) {
    check(cudaGetLastError(), "launching a kernel");
    check(cudaEventRecord(lane.stop, lane.stream), "cudaEventRecord");
  }

  void enqueue(const Copy& copy, cudaStream_t stream) {
    const size_t size = copy.src.size;
    if (copy.engine == Engine::kernel && copy.src.gpu != copy.dst.gpu) {
      return kernels::copy_remote(stream, on_device(copy.dst), on_device(copy.src), size, copy.repeats,
                                  contexts_[copy.gpu].multiprocessors);
    }
    for (uint64_t i = 0; i < copy.repeats; ++i) {
      if (copy.engine == Engine::kernel) {
        kernels::copy_local(stream, copy.dst.data, copy.src.data, size);
      } else {
        // Unified addressing tells CUDA where both ends are. Between GPUs without peer access, it
        // stages the copy through host memory.
        check(cudaMemcpyAsync(copy.dst.data, copy.src.data, size, cudaMemcpyDefault, stream),
              "cudaMemcpyAsync");
      }
    }
  }

  void await(std::span<const Lane> lanes, double timeout_s) {
    const double deadline_s = now_s() + timeout_s;
    for (const Lane& lane : lanes) {
      cudaError_t state = cudaErrorNotReady;
      while ((state = cudaEventQuery(lane.stop)) == cudaErrorNotReady && now_s() < deadline_s) {
      }
      if (state != cudaErrorNotReady) {
        check(state, "running on the GPU");
        continue;
      }
      // Later work gets new streams, so that it does not queue behind this.
      cudaGetLastError();
      for (const Lane& abandoned : lanes) contexts_[abandoned.gpu].lanes.clear();
      throw Stuck(fmt::format("it did not finish within {:.3g} s", timeout_s));
    }
  }

  static double elapsed_s(const Lane& from, const Lane& to) {
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, from.start, to.stop), "cudaEventElapsedTime");
    return 1e-3 * milliseconds;
  }

  std::vector<Context> contexts_;  // by CUDA's number
  kernels::Mailbox* mailbox_ = nullptr;
};

}  // namespace

std::unique_ptr<Driver> open_driver() {
  int driver_version = 0;
  cudaDriverGetVersion(&driver_version);
  if (driver_version == 0) throw Skip("no NVIDIA driver is installed");
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (error == cudaErrorInsufficientDriver) {
    throw Skip(fmt::format("the NVIDIA driver supports CUDA {}, and this plugin was built with CUDA {}",
                           driver_version / 1000, CUDART_VERSION / 1000));
  }
  if (error == cudaErrorNoDevice || error == cudaErrorStubLibrary) throw Skip("no GPU is visible");
  check(error, "cudaGetDeviceCount");
  return std::make_unique<CudaDriver>(count);
}

}  // namespace hopscope::gpu
