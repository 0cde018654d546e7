// Memory bandwidth as STREAM counts it, and memory latency.
#include "chase.hpp"
#include "team_arrays.hpp"

#include <hopscope/plugin.hpp>

#include <set>

namespace hopscope::stream {
namespace {

const Topology& topology() {
  static const Topology machine;
  return machine;
}

Pages::Huge huge_pages(const Probe& probe) {
  return probe.get<bool>("huge_pages") ? Pages::Huge::ask : Pages::Huge::system;
}

std::vector<Layout> layouts(const Probe& probe) {
  const Cpus cpus = topology().cpus();
  if (probe.get<bool>("numa_matrix")) return numa_layouts(cpus, placeable_numa_nodes(probe, topology()));
  std::vector<size_t> counts = probe.list<size_t>("threads");
  if (probe.has_word("threads", "cores")) counts.push_back(one_per_core(cpus).size());
  if (probe.has_word("threads", "all")) counts.push_back(cpus.size());
  if (probe.has_word("threads", "sweep")) std::ranges::copy(thread_sweep(cpus), std::back_inserter(counts));
  return thread_layouts(cpus, counts);
}

std::set<size_t> array_sizes(const Probe& probe, const Cpus& cpus) {
  std::vector<size_t> sizes = probe.list<size_t>("array_size");
  if (probe.has_word("array_size", "auto")) sizes.push_back(memory_array_bytes(cpus));
  if (probe.has_word("array_size", "sweep")) std::ranges::copy(size_sweep(cpus), std::back_inserter(sizes));
  return {sizes.begin(), sizes.end()};
}

Fields details(const Layout& layout) {
  Fields fields{{"cpus", Topology::to_list(layout.cpus)}, {"cache_bytes", cache_bytes(layout.cpus)}};
  if (layout.memory_node)
    fields.emplace_back("placed_by", topology().can_bind_memory() ? "mbind" : "first_touch");
  return fields;
}

// Allocating takes as long as measuring, so tests that follow each other share their arrays.
struct Kept {
  std::string key;
  std::optional<TeamArrays> arrays;
};

Kept& kept() {
  static Kept latest;
  return latest;
}

TeamArrays& arrays_for(const Probe& probe, const Layout& layout, size_t array_bytes) {
  const std::string key = Topology::to_list(layout.cpus) + " " +
                          std::to_string(layout.memory_node.value_or(-1)) + " " + std::to_string(array_bytes);
  if (!kept().arrays || kept().key != key) {
    kept().arrays.reset();
    probe.require_memory(3 * array_bytes);
    kept().arrays.emplace(topology(), layout, array_bytes, huge_pages(probe));
    kept().key = key;
  }
  return *kept().arrays;
}

void measure(const Probe& probe, Kernel kernel, const Layout& layout, TeamArrays& arrays,
             const std::string& stores) {
  Fields at = layout.at + Fields{{"threads", layout.cpus.size()}, {"bytes", arrays.array_bytes()}};
  if (kernel != Kernel::read) {
    at.emplace_back("stores", stores);
    arrays.reset();
  }
  const Samples samples =
      probe.sample({[&](uint64_t passes) { return arrays.time(kernel, stores == "streaming", passes); }});
  if (probe.verify() && !arrays.is_right(kernel))
    return probe.corrupt(at, "an array does not hold what the kernel computed");
  // The read of a line that a regular store causes is not counted: STREAM does not.
  const size_t arrays_moved = kernel == Kernel::add || kernel == Kernel::triad    ? 3
                              : kernel == Kernel::copy || kernel == Kernel::scale ? 2
                                                                                  : 1;
  probe.report({.metric = "bandwidth",
                .work = static_cast<double>(arrays_moved * arrays.array_bytes()),
                .at = at,
                .details = details(layout),
                .operation = kernel == Kernel::copy ? HS_OPERATION_MEMORY_COPY : HS_OPERATION_MEMORY_ACCESS,
                .counting = HS_COUNT_READ_PLUS_WRITTEN},
               samples);
}

template <Kernel kKernel>
void bandwidth(Probe& probe) {
  std::vector<std::string> stores = probe.list<std::string>("stores");
  if (kKernel == Kernel::read) stores.resize(1);
  for (const Layout& layout : layouts(probe)) {
    for (const size_t array_bytes : array_sizes(probe, layout.cpus)) {
      for (const std::string& kind : stores)
        measure(probe, kKernel, layout, arrays_for(probe, layout, array_bytes), kind);
    }
  }
}

void latency(Probe& probe) {
  kept().arrays.reset();  // its threads spin
  for (Layout layout :
       probe.get<bool>("numa_matrix") ? layouts(probe) : thread_layouts(topology().cpus(), {1})) {
    layout.cpus.resize(1);
    topology().bind(layout.cpus.front());
    for (const size_t size_bytes : array_sizes(probe, layout.cpus)) {
      probe.require_memory(size_bytes + size_bytes / 8);
      const Pages memory(size_bytes, huge_pages(probe));
      if (layout.memory_node) topology().bind_memory(memory.bytes(), *layout.memory_node);
      Chase chase(memory.bytes());
      const Samples samples = probe.sample({[&](uint64_t loads) { return chase.time(loads); }});
      const Fields at = layout.at + Fields{{"threads", 1}, {"bytes", size_bytes}};
      if (chase.is_on_course()) {
        probe.report({.metric = "latency",
                      .at = at,
                      .details = details(layout),
                      .operation = HS_OPERATION_MEMORY_ACCESS},
                     samples);
      } else {
        probe.corrupt(at, "a chain of loads ended on the wrong line");
      }
    }
  }
}

}  // namespace

HOPSCOPE_PLUGIN({
    .name = "stream",
    .version = HOPSCOPE_VERSION,
    .description = "Memory bandwidth, counted as STREAM does, and memory latency",
    .tests = {{"copy", "a = b", bandwidth<Kernel::copy>},
              {"scale", "a = s * b", bandwidth<Kernel::scale>},
              {"add", "a = b + c", bandwidth<Kernel::add>},
              {"triad", "a = b + s * c", bandwidth<Kernel::triad>},
              {"read", "The sum of b", bandwidth<Kernel::read>},
              {"write", "a = s", bandwidth<Kernel::write>},
              {"latency", "One thread's dependent loads, in random order", latency}},
    .params = {{"array_size", HS_PARAM_SIZE, "auto",
                "Of each array; auto is 4 times the caches in use, sweep doubles up to that", true, "512B",
                nullptr, "auto,sweep"},
               {"threads", HS_PARAM_INTEGER, "cores",
                "cores: one on each; all: hardware threads too; sweep: doubling", true, "1", "65536",
                "cores,all,sweep"},
               {"stores", HS_PARAM_TEXT, "regular,streaming", "Streaming stores bypass the cache", true,
                nullptr, nullptr, "regular,streaming"},
               {"numa_matrix", HS_PARAM_BOOL, "false",
                "Each NUMA node's cores against each node's memory, in place of threads"},
               {"huge_pages", HS_PARAM_BOOL, "true", "Ask for transparent huge pages"}},
    .start =
        [](Probe& probe) {
          probe.fact("vectors", {{"instruction_set", instruction_set()}});
        },
    .stop = [](Probe&) { kept().arrays.reset(); },
})

}  // namespace hopscope::stream
