#include "layout.hpp"

#include <set>

namespace hopscope::stream {

std::vector<Layout> thread_layouts(const Cpus& cpus, const std::vector<size_t>& counts) {
  const Cpus order = spread(cpus);
  std::vector<Layout> layouts;
  for (const size_t count : std::set(counts.begin(), counts.end())) {
    if (count > order.size()) {
      throw std::runtime_error("refused: " + std::to_string(count) +
                               " threads, but the job may use only the CPUs " + Topology::to_list(cpus));
    }
    layouts.push_back({{order.begin(), order.begin() + static_cast<ptrdiff_t>(count)}});
  }
  return layouts;
}

std::vector<size_t> thread_sweep(const Cpus& cpus) {
  const size_t cores = one_per_core(cpus).size();
  std::vector<size_t> counts;
  for (size_t count = 1; count < cores; count *= 2) counts.push_back(count);
  counts.push_back(cores);
  return counts;
}

std::vector<Layout> numa_layouts(const Cpus& cpus, const std::vector<int>& memory_nodes) {
  std::map<int, Cpus> cores_of;
  for (const Cpu& cpu : one_per_core(cpus)) cores_of[cpu.numa].push_back(cpu);
  std::vector<Layout> layouts;
  for (const auto& [node, cores] : cores_of) {
    for (const int memory : memory_nodes) {
      // A node without cores is another kind of memory, such as HBM or CXL.
      const char* kind = memory == node                                                 ? "local"
                         : !cores_of.contains(memory)                                   ? "memory_only"
                         : cores_of.at(memory).front().package == cores.front().package ? "same_socket"
                                                                                        : "cross_socket";
      layouts.push_back({cores,
                         memory,
                         {{"src", "numa" + std::to_string(memory)},
                          {"dst", "numa" + std::to_string(node)},
                          {"link_class", kind}}});
    }
  }
  return layouts;
}

size_t memory_array_bytes(const Cpus& cpus) {
  // Where the last level holds only what the inner ones evict, they add to it: up to 2 MiB a core.
  return 4 * std::max<size_t>(cache_bytes(cpus), one_per_core(cpus).size() * (size_t{2} << 20));
}

std::vector<size_t> size_sweep(const Cpus& cpus) {
  std::vector<size_t> sizes;
  for (size_t size = cpus.size() * 4096; size < memory_array_bytes(cpus); size *= 2) sizes.push_back(size);
  sizes.push_back(memory_array_bytes(cpus));
  return sizes;
}

}  // namespace hopscope::stream
