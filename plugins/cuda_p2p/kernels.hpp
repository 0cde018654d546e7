// Launches of the plugin's kernels, on the current device. Errors show in cudaGetLastError().
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace hopscope::gpu::kernels {

// Pinned host memory through which the host and the kernels talk.
struct Mailbox {
  volatile uint32_t gate_open;
  volatile uint32_t gate_expired;
  volatile uint32_t chase_end;
  unsigned long long first_mismatch;  // the type that atomicMin takes
};

// CUDA loads a kernel at its first launch, and loading waits for running ones. Behind a closed gate
// that would be a deadlock, so all are loaded beforehand.
cudaError_t load();

// Returns when the host opens the gate, or sets gate_expired after the timeout.
void gate(cudaStream_t stream, Mailbox* mailbox, double timeout_s);
// Within the current device's memory.
void copy_local(cudaStream_t stream, std::byte* dst, const std::byte* src, size_t size_bytes);
// Across a link. It takes one block on each multiprocessor, which leaves room for an opposing copy.
void copy_remote(cudaStream_t stream, std::byte* dst, const std::byte* src, size_t size_bytes,
                 uint64_t repeats, int multiprocessors);
void fill(cudaStream_t stream, std::byte* data, size_t size_bytes, uint64_t seed);
// Lowers *first_mismatch, in device memory, to the offset of any wrong byte.
void compare(cudaStream_t stream, const std::byte* data, size_t size_bytes, uint64_t seed,
             unsigned long long* first_mismatch);
// Block `block` of `blocks` does the chasing.
void chase(cudaStream_t stream, const std::byte* chain, uint32_t node, uint64_t hops, int block, int blocks,
           Mailbox* mailbox);

}  // namespace hopscope::gpu::kernels
