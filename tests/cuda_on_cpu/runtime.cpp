// The part of the CUDA runtime that cuda_p2p calls, as two devices made of threads and host memory. It
// lets the driver, the kernels and the device tests run without a GPU, and refuses what CUDA's manual
// forbids. It says nothing of speed, nor of what a real driver does.
#include "device.hpp"

#include <hopscope/pages.hpp>

#include <boost/asio/packaged_task.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <deque>
#include <future>
#include <mutex>
#include <set>
#include <thread>

struct CUstream_st {
  int device;
  boost::asio::thread_pool thread{1};

  std::future<void> enqueue(std::function<void()> work) {
    return boost::asio::post(thread, std::packaged_task<void()>(std::move(work)));
  }
};

struct CUevent_st {
  int device;
  std::atomic<uint64_t> time_ns = 0;  // 0 while it is pending
};

namespace {

constexpr int kDevices = 2;
constexpr size_t kMemoryBytes = size_t{1} << 30;

thread_local int current_device = 0;
thread_local cudaError_t last_error = cudaSuccess;

// Never destroyed, since stuck work outlives main().
struct State {
  std::mutex mutex;
  std::deque<hopscope::Pages> allocations;
  std::vector<std::span<const std::byte>> reachable;  // device memory, and pinned host memory
  std::set<std::pair<int, int>> peers;
};
State& state = *new State;

cudaError_t require(bool condition, cudaError_t otherwise) {
  return condition ? cudaSuccess : last_error = otherwise;
}

bool is_reachable(const void* address) {
  const std::scoped_lock lock(state.mutex);
  return std::ranges::any_of(state.reachable, [&](auto range) {
    return address >= range.data() && address < range.data() + range.size();
  });
}

}  // namespace

uint64_t cuda_on_cpu::global_timer_ns() {
  std::this_thread::yield();  // the gate spins on this
  return static_cast<uint64_t>(std::chrono::steady_clock::now().time_since_epoch() /
                               std::chrono::nanoseconds(1));
}

void cuda_on_cpu::enqueue_kernel(cudaStream_t stream, std::function<void()> kernel) {
  if (require(stream->device == current_device, cudaErrorInvalidResourceHandle) == cudaSuccess)
    stream->enqueue(std::move(kernel));
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
const char* cudaGetErrorString(cudaError_t /*error*/) { return "the stand-in for CUDA refuses this"; }
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* /*out*/, const void* /*kernel*/) { return cudaSuccess; }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = kDevices;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  current_device = device;
  return require(device >= 0 && device < kDevices, cudaErrorInvalidDevice);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {};
  properties->pciDomainID = 0xFFFF;
  properties->pciBusID = device;
  properties->totalGlobalMem = kMemoryBytes;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  *value = 3;
  return require(attribute == cudaDevAttrMultiProcessorCount, cudaErrorInvalidValue);
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = *total = kMemoryBytes;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** address, size_t size_bytes) {
  const std::scoped_lock lock(state.mutex);
  state.reachable.emplace_back(state.allocations.emplace_back(size_bytes).bytes());
  *address = state.allocations.back().data();
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** address, size_t size_bytes, unsigned /*flags*/) {
  return cudaMalloc(address, size_bytes);
}

cudaError_t cudaHostRegister(void* address, size_t size_bytes, unsigned /*flags*/) {
  if (is_reachable(address)) return last_error = cudaErrorHostMemoryAlreadyRegistered;
  const std::scoped_lock lock(state.mutex);
  state.reachable.emplace_back(static_cast<std::byte*>(address), size_bytes);
  return cudaSuccess;
}

cudaError_t cudaHostGetDevicePointer(void** on_device, void* on_host, unsigned /*flags*/) {
  *on_device = on_host;
  return require(is_reachable(on_host), cudaErrorInvalidValue);
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int device, int peer) {
  *can = device != peer ? 1 : 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned /*flags*/) {
  return require(state.peers.insert({current_device, peer}).second, cudaErrorPeerAccessAlreadyEnabled);
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  return require(state.peers.erase({current_device, peer}) > 0, cudaErrorPeerAccessNotEnabled);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = new CUstream_st{current_device};
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  *event = new CUevent_st{current_device};
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  event->time_ns = 0;
  stream->enqueue([event] { event->time_ns = cuda_on_cpu::global_timer_ns(); });
  return require(event->device == stream->device, cudaErrorInvalidResourceHandle);
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  std::this_thread::yield();
  return event->time_ns > 0 ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  if (start->time_ns == 0 || end->time_ns == 0) return last_error = cudaErrorNotReady;
  *milliseconds = 1e-6F * static_cast<float>(static_cast<int64_t>(end->time_ns - start->time_ns));
  return require(start->device == end->device, cudaErrorInvalidResourceHandle);
}

cudaError_t cudaMemsetAsync(void* address, int value, size_t size_bytes, cudaStream_t stream) {
  stream->enqueue([=] { std::memset(address, value, size_bytes); });
  return require(is_reachable(address), cudaErrorInvalidValue);
}

// A copy from or to pageable memory returns only when it is done.
cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t size_bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  const auto done = stream->enqueue([=] { std::memcpy(dst, src, size_bytes); });
  if (!is_reachable(dst) || !is_reachable(src)) done.wait();
  return cudaSuccess;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
