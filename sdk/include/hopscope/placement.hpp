// Where threads and memory go, inside the CPU set that the job was given. Link with hwloc.
#pragma once

#include <hopscope/pages.hpp>
#include <hopscope/probe.hpp>

#include <hwloc.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <system_error>
#include <tuple>
#include <vector>

namespace hopscope {

// One hardware thread. `id` and `numa` are the operating system's numbers; the other groups are
// numbered by hwloc and only tell whether two CPUs share one.
struct Cpu {
  int id = 0;
  int core = 0;
  int cache = 0;  // the last-level cache
  int numa = 0;
  int package = 0;
  uint64_t cache_bytes = 0;  // 0 where the system does not say
};

using Cpus = std::vector<Cpu>;

class Topology {
 public:
  enum class Io : uint8_t { no, pci };

  explicit Topology(Io io = Io::no) : Topology(nullptr, io) {}
  // A machine in hwloc's synthetic notation, such as "pack:4 numa:2 l3:1 core:8 pu:2".
  explicit Topology(const char* synthetic, Io io = Io::no) {
    hwloc_topology_t topology = nullptr;
    hwloc_topology_init(&topology);
    topology_.reset(topology);
    if (synthetic != nullptr && hwloc_topology_set_synthetic(topology, synthetic) != 0) {
      throw std::invalid_argument(std::string("not a synthetic topology: ") + synthetic);
    }
    if (io == Io::pci) {
      hwloc_topology_set_type_filter(topology, HWLOC_OBJ_BRIDGE, HWLOC_TYPE_FILTER_KEEP_ALL);
      hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
    }
    if (hwloc_topology_load(topology) != 0) fail("hwloc cannot read this machine's topology");
    hwloc_get_cpubind(topology, given_.get(), HWLOC_CPUBIND_THREAD);
  }

  [[nodiscard]] hwloc_topology_t get() const { return topology_.get(); }

  // Every CPU of the job's cgroup, neighbours next to each other.
  [[nodiscard]] Cpus all_cpus() const {
    Cpus out;
    for (hwloc_obj_t pu = nullptr; (pu = hwloc_get_next_obj_by_type(get(), HWLOC_OBJ_PU, pu)) != nullptr;) {
      out.push_back(describe(pu));
    }
    return out;
  }

  // Those that the calling thread was allowed on when this object was made.
  [[nodiscard]] Cpus cpus() const {
    Cpus out = all_cpus();
    std::erase_if(out, [&](const Cpu& cpu) { return hwloc_bitmap_isset(given_.get(), cpu.id) == 0; });
    return out;
  }

  // The NUMA nodes that the job may allocate from.
  [[nodiscard]] std::vector<int> numa_nodes() const {
    std::vector<int> out;
    for (hwloc_obj_t node = nullptr;
         (node = hwloc_get_next_obj_by_type(get(), HWLOC_OBJ_NUMANODE, node)) != nullptr;) {
      out.push_back(static_cast<int>(node->os_index));
    }
    return out;
  }

  // Pins the calling thread.
  void bind(const Cpu& cpu) const {
    const Bitmap set = only(cpu.id);
    if (hwloc_set_cpubind(get(), set.get(), HWLOC_CPUBIND_THREAD) != 0)
      fail("cannot bind to CPU " + std::to_string(cpu.id));
  }
  void unbind() const { hwloc_set_cpubind(get(), given_.get(), HWLOC_CPUBIND_THREAD); }

  // The CPUs that the calling thread may run on now, as a list such as "0-3,8".
  [[nodiscard]] std::string binding() const {
    const Bitmap set = only(-1);
    hwloc_get_cpubind(get(), set.get(), HWLOC_CPUBIND_THREAD);
    return to_list(set.get());
  }

  // False where the kernel refuses to bind memory, as it does in a container with Docker's default
  // rules. Memory is then placed by touching it first from its node, which nothing verifies or upholds.
  [[nodiscard]] bool can_bind_memory() const {
    if (numa_nodes().size() < 2) return true;  // there is nothing to choose
    const Pages page(1);
    return try_to_bind(page.bytes(), numa_nodes().front()) || (errno != EPERM && errno != ENOSYS);
  }
  // A node without any of the job's CPUs cannot be touched from.
  [[nodiscard]] bool can_place_memory(int numa) const {
    return can_bind_memory() || std::ranges::count(all_cpus(), numa, &Cpu::numa) > 0;
  }

  // Call before the first touch.
  void bind_memory(std::span<std::byte> memory, int numa) const {
    if (numa_nodes().size() < 2) return;
    if (!can_bind_memory()) return touch_from(numa, memory);
    if (!try_to_bind(memory, numa)) fail("cannot bind memory to NUMA node " + std::to_string(numa));
  }

  // The NUMA nodes that hold the touched pages, as a list, or "unknown".
  [[nodiscard]] std::string memory_location(std::span<const std::byte> memory) const {
    const Bitmap set = only(-1);
    const bool known = hwloc_get_area_memlocation(get(), memory.data(), memory.size(), set.get(),
                                                  HWLOC_MEMBIND_BYNODESET) == 0;
    return known && hwloc_bitmap_iszero(set.get()) == 0 ? to_list(set.get()) : "unknown";
  }

  static std::string to_list(hwloc_const_bitmap_t set) {
    std::string text(static_cast<size_t>(hwloc_bitmap_list_snprintf(nullptr, 0, set)), '\0');
    hwloc_bitmap_list_snprintf(text.data(), text.size() + 1, set);
    return text;
  }

  static std::string to_list(const Cpus& cpus) {
    const Bitmap set = only(-1);
    for (const Cpu& cpu : cpus) hwloc_bitmap_set(set.get(), cpu.id);
    return to_list(set.get());
  }

 private:
  using Bitmap = std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)>;

  [[noreturn]] static void fail(const std::string& what) {
    throw std::system_error(errno, std::generic_category(), what);
  }

  static Bitmap only(int index) {
    Bitmap set(hwloc_bitmap_alloc(), hwloc_bitmap_free);
    if (index >= 0) hwloc_bitmap_set(set.get(), index);
    return set;
  }

  [[nodiscard]] bool try_to_bind(std::span<std::byte> memory, int numa) const {
    const Bitmap set = only(numa);
    return hwloc_set_area_membind(get(), memory.data(), memory.size(), set.get(), HWLOC_MEMBIND_BIND,
                                  HWLOC_MEMBIND_BYNODESET | HWLOC_MEMBIND_STRICT) == 0;
  }

  void touch_from(int numa, std::span<std::byte> memory) const {
    const Bitmap before = only(-1);
    const Bitmap there = only(-1);
    for (const Cpu& cpu : all_cpus()) {
      if (cpu.numa == numa) hwloc_bitmap_set(there.get(), cpu.id);
    }
    hwloc_get_cpubind(get(), before.get(), HWLOC_CPUBIND_THREAD);
    if (hwloc_set_cpubind(get(), there.get(), HWLOC_CPUBIND_THREAD) != 0)
      fail("cannot bind memory to NUMA node " + std::to_string(numa) + ", nor run there");
    constexpr size_t kSmallestPageBytes = 4096;
    for (size_t offset = 0; offset < memory.size(); offset += kSmallestPageBytes)
      memory[offset] = std::byte{0};
    hwloc_set_cpubind(get(), before.get(), HWLOC_CPUBIND_THREAD);
  }

  static Cpu describe(hwloc_obj_t pu) {
    Cpu cpu{.id = static_cast<int>(pu->os_index),
            .core = static_cast<int>(pu->logical_index),
            .numa = hwloc_bitmap_first(pu->nodeset)};
    for (hwloc_obj_t above = pu->parent; above != nullptr; above = above->parent) {
      const auto index = static_cast<int>(above->logical_index);
      if (above->type == HWLOC_OBJ_CORE) cpu.core = index;
      if (above->type == HWLOC_OBJ_PACKAGE) cpu.package = index;
      if (hwloc_obj_type_is_dcache(above->type) != 0) {
        cpu.cache = index;
        cpu.cache_bytes = above->attr->cache.size;
      }
    }
    return cpu;
  }

  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> topology_{nullptr, hwloc_topology_destroy};
  Bitmap given_ = only(-1);
};

// The NUMA nodes that memory can be placed on. If that is by first touch, the run says so.
inline std::vector<int> placeable_numa_nodes(const Probe& probe, const Topology& topology) {
  std::vector<int> nodes = topology.numa_nodes();
  if (topology.can_bind_memory()) return nodes;
  const bool left_out = std::erase_if(nodes, [&](int numa) { return !topology.can_place_memory(numa); }) > 0;
  probe.fact(
      "note",
      {{"text", std::string("placement is unverified: the kernel refuses mbind here (in Docker, add "
                            "--cap-add SYS_NICE), so memory was placed by first touch") +
                    (left_out ? ", and NUMA nodes without any of the job's CPUs were left out" : "")}});
  return nodes;
}

// The first hardware thread of each core.
inline Cpus one_per_core(Cpus cpus) {
  const auto same_core = [](const Cpu& a, const Cpu& b) { return a.core == b.core; };
  cpus.erase(std::unique(cpus.begin(), cpus.end(), same_core), cpus.end());
  return cpus;
}

// Orders CPUs so that any prefix is spread as widely as it can be: over packages, then NUMA nodes,
// then caches, then cores. Second hardware threads come last.
inline Cpus spread(const Cpus& cpus) {
  std::vector<Cpu> order = cpus;
  // Dealing out the members of each group in turn, from the innermost level outward, leaves the
  // outermost level alternating fastest.
  const auto deal = [&order](int Cpu::*group) {
    std::map<int, int> dealt;
    std::map<int, int> thread_of_core;
    std::map<int, std::tuple<int, int>> turn;
    for (const Cpu& cpu : order) turn[cpu.id] = {thread_of_core[cpu.core]++, dealt[cpu.*group]++};
    std::stable_sort(order.begin(), order.end(),
                     [&](const Cpu& a, const Cpu& b) { return turn[a.id] < turn[b.id]; });
  };
  for (int Cpu::*group : {&Cpu::core, &Cpu::cache, &Cpu::numa, &Cpu::package}) deal(group);
  return order;
}

// The capacity of the last-level caches that these CPUs use. Where the system does not say, each
// counts as 32 MiB, a typical server's.
inline uint64_t cache_bytes(const Cpus& cpus) {
  std::map<int, uint64_t> caches;
  for (const Cpu& cpu : cpus) caches[cpu.cache] = cpu.cache_bytes != 0 ? cpu.cache_bytes : uint64_t{32} << 20;
  uint64_t total = 0;
  for (const auto& [index, size_bytes] : caches) total += size_bytes;
  return total;
}

// The nearest level of the machine that two CPUs share.
inline const char* relation(const Cpu& a, const Cpu& b) {
  if (a.core == b.core) return "same_core";
  if (a.package != b.package) return "cross_socket";
  return a.cache == b.cache ? "same_cache" : "same_socket";
}

}  // namespace hopscope
