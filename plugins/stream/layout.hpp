// Which threads, memory and sizes a test's points use.
#pragma once

#include <hopscope/placement.hpp>
#include <hopscope/probe.hpp>

#include <optional>

namespace hopscope::stream {

struct Layout {
  Cpus cpus;
  std::optional<int> memory_node = {};  // else each thread's own, by first touch
  Fields at = {};
};

// Each count of threads, spread as widely as it can be.
std::vector<Layout> thread_layouts(const Cpus& cpus, const std::vector<size_t>& counts);
// 1, 2, 4 and so on, up to and including one on each core.
std::vector<size_t> thread_sweep(const Cpus& cpus);
// The cores of each NUMA node against the memory of each.
std::vector<Layout> numa_layouts(const Cpus& cpus, const std::vector<int>& memory_nodes);

// STREAM's rule: each array at least four times the last-level caches in use.
size_t memory_array_bytes(const Cpus& cpus);
// Doubling from what fits each thread's first-level cache up to memory_array_bytes.
std::vector<size_t> size_sweep(const Cpus& cpus);

}  // namespace hopscope::stream
