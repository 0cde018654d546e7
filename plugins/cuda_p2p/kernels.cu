#include "kernels.hpp"

#include "chain.hpp"

#include <hopscope/pattern_word.hpp>

#include <algorithm>

namespace hopscope::gpu::kernels {
namespace {

constexpr unsigned kLocalThreads = 256;
constexpr unsigned kRemoteThreads = 512;
// Loads that each thread has in flight: a link's bandwidth times its latency is about a megabyte.
constexpr unsigned kRemoteLoads = 4;

__device__ size_t thread_index() { return size_t{blockIdx.x} * blockDim.x + threadIdx.x; }

__device__ uint64_t now_ns() {
  uint64_t time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

// The bytes after the last whole 16.
__device__ void copy_rest(std::byte* dst, const std::byte* src, size_t size_bytes) {
  const size_t offset = size_bytes / 16 * 16 + thread_index();
  if (offset < size_bytes) dst[offset] = src[offset];
}

__global__ void gate_kernel(Mailbox* mailbox, uint64_t timeout_ns) {
  const uint64_t start_ns = now_ns();
  while (mailbox->gate_open == 0) {
    if (now_ns() - start_ns > timeout_ns) {
      mailbox->gate_expired = 1;
      return;
    }
  }
}

__global__ void copy_local_kernel(std::byte* dst, const std::byte* src, size_t size_bytes) {
  const size_t i = thread_index();
  if (i < size_bytes / 16) reinterpret_cast<uint4*>(dst)[i] = reinterpret_cast<const uint4*>(src)[i];
  copy_rest(dst, src, size_bytes);
}

// __ldcv and __stwt keep a repeat from being served by this GPU's caches instead of the link.
__global__ void copy_remote_kernel(std::byte* dst, const std::byte* src, size_t size_bytes,
                                   uint64_t repeats) {
  const size_t words = size_bytes / 16;
  const size_t threads = size_t{gridDim.x} * blockDim.x;
  for (uint64_t repeat = 0; repeat < repeats; ++repeat) {
    for (size_t first = thread_index(); first < words; first += kRemoteLoads * threads) {
      uint4 loaded[kRemoteLoads];
#pragma unroll
      for (unsigned k = 0; k < kRemoteLoads; ++k) {
        if (first + k * threads < words)
          loaded[k] = __ldcv(reinterpret_cast<const uint4*>(src) + first + k * threads);
      }
#pragma unroll
      for (unsigned k = 0; k < kRemoteLoads; ++k) {
        if (first + k * threads < words)
          __stwt(reinterpret_cast<uint4*>(dst) + first + k * threads, loaded[k]);
      }
    }
    copy_rest(dst, src, size_bytes);
    asm volatile("" : : : "memory");
  }
}

__device__ std::byte byte_of(uint64_t word, size_t offset) {
  return static_cast<std::byte>(word >> (8 * (offset % 8)));
}

__global__ void fill_kernel(std::byte* data, size_t size_bytes, uint64_t seed) {
  const size_t i = thread_index();
  const uint64_t word = pattern_word(seed, i);
  if (i < size_bytes / 8) {
    reinterpret_cast<uint64_t*>(data)[i] = word;
    return;
  }
  for (size_t offset = 8 * i; offset < size_bytes; ++offset) data[offset] = byte_of(word, offset);
}

__global__ void compare_kernel(const std::byte* data, size_t size_bytes, uint64_t seed,
                               unsigned long long* first_mismatch) {
  const size_t i = thread_index();
  const uint64_t word = pattern_word(seed, i);
  if (i < size_bytes / 8 && reinterpret_cast<const uint64_t*>(data)[i] == word) return;
  for (size_t offset = 8 * i; offset < size_bytes && offset < 8 * i + 8; ++offset) {
    if (data[offset] != byte_of(word, offset) && offset < *first_mismatch) atomicMin(first_mismatch, offset);
  }
}

__global__ void chase_kernel(const std::byte* chain, uint32_t node, uint64_t hops, unsigned block,
                             Mailbox* mailbox) {
  if (blockIdx.x != block) return;
  // The remainder keeps a corrupted link from leading out of the chain.
  for (uint64_t hop = 0; hop < hops; ++hop)
    node = __ldcv(reinterpret_cast<const uint32_t*>(chain + node % kChainNodes * kChainNodeBytes));
  mailbox->chase_end = node;
}

unsigned blocks_for(size_t size_bytes, size_t block_bytes) {
  return static_cast<unsigned>(std::max<size_t>(1, (size_bytes + block_bytes - 1) / block_bytes));
}

}  // namespace

cudaError_t load() {
  cudaFuncAttributes ignored{};
  for (const void* kernel :
       {(const void*)gate_kernel, (const void*)copy_local_kernel, (const void*)copy_remote_kernel,
        (const void*)fill_kernel, (const void*)compare_kernel, (const void*)chase_kernel}) {
    if (const cudaError_t error = cudaFuncGetAttributes(&ignored, kernel); error != cudaSuccess) return error;
  }
  return cudaSuccess;
}

void gate(cudaStream_t stream, Mailbox* mailbox, double timeout_s) {
  gate_kernel<<<1, 1, 0, stream>>>(mailbox, static_cast<uint64_t>(timeout_s * 1e9));
}

void copy_local(cudaStream_t stream, std::byte* dst, const std::byte* src, size_t size_bytes) {
  copy_local_kernel<<<blocks_for(size_bytes, 16 * kLocalThreads), kLocalThreads, 0, stream>>>(dst, src,
                                                                                              size_bytes);
}

void copy_remote(cudaStream_t stream, std::byte* dst, const std::byte* src, size_t size_bytes,
                 uint64_t repeats, int multiprocessors) {
  const unsigned blocks =
      std::min(blocks_for(size_bytes, 16 * kRemoteThreads), static_cast<unsigned>(multiprocessors));
  copy_remote_kernel<<<blocks, kRemoteThreads, 0, stream>>>(dst, src, size_bytes, repeats);
}

void fill(cudaStream_t stream, std::byte* data, size_t size_bytes, uint64_t seed) {
  fill_kernel<<<blocks_for(size_bytes, 8 * kLocalThreads), kLocalThreads, 0, stream>>>(data, size_bytes,
                                                                                       seed);
}

void compare(cudaStream_t stream, const std::byte* data, size_t size_bytes, uint64_t seed,
             unsigned long long* first_mismatch) {
  compare_kernel<<<blocks_for(size_bytes, 8 * kLocalThreads), kLocalThreads, 0, stream>>>(
      data, size_bytes, seed, first_mismatch);
}

void chase(cudaStream_t stream, const std::byte* chain, uint32_t node, uint64_t hops, int block, int blocks,
           Mailbox* mailbox) {
  chase_kernel<<<blocks, 1, 0, stream>>>(chain, node, hops, static_cast<unsigned>(block), mailbox);
}

}  // namespace hopscope::gpu::kernels
