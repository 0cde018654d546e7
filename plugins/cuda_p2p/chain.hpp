// The chain for pointer chasing: each node starts with the number of the next.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace hopscope::gpu {

constexpr size_t kChainNodeBytes = 128;  // a cache line of the GPU
// 2 MiB: one large page on the GPU, so that the figure is the link's and not the TLB's.
constexpr uint32_t kChainNodes = 1U << 14;
constexpr size_t kChainBytes = kChainNodes * kChainNodeBytes;

// A linear congruence of full period: one cycle through every node, in no order that prefetches.
constexpr uint32_t next_node(uint32_t node) { return (node * 1664525U + 1013904223U) % kChainNodes; }

inline void write_chain(std::byte* memory) {
  for (uint32_t node = 0; node < kChainNodes; ++node) {
    const uint32_t next = next_node(node);
    std::memcpy(memory + node * kChainNodeBytes, &next, sizeof next);
  }
}

}  // namespace hopscope::gpu
