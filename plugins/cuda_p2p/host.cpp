// Between host memory and GPUs.
#include "bench.hpp"

namespace hopscope::gpu {
namespace {

struct Mode {
  bool to_gpu;
  Engine engine;
  std::string traffic;
};

class HostTest {
 public:
  explicit HostTest(Bench& bench) : bench_(bench), probe_(bench.probe()) {}

  void run() {
    const std::vector<int> nodes = placeable_numa_nodes(probe_, bench_.machine().topology());
    std::vector<Gpu> sound;
    for (const Gpu& gpu : bench_.working_gpus()) {
      const auto from_node = [&](int numa) { return pinned(gpu, numa); };
      if (!std::ranges::all_of(nodes, from_node)) continue;
      if (!probe_.has_word("variants", "pageable") || pageable(gpu)) sound.push_back(gpu);
    }
    if (probe_.has_word("variants", "together") && sound.size() > 1) together(sound);
  }

 private:
  [[nodiscard]] std::vector<Mode> modes() const {
    std::vector<Mode> out;
    for (const std::string& traffic : probe_.list<std::string>("traffic")) {
      for (const Engine engine : bench_.engines())
        out.insert(out.end(), {{true, engine, traffic}, {false, engine, traffic}});
    }
    return out;
  }

  static Fields ends(const std::string& gpu, bool to_gpu) {
    return {{"src", to_gpu ? "host" : gpu}, {"dst", to_gpu ? gpu : "host"}, {"path", "host"}};
  }

  static Fields memory_at(const Gpu& gpu, const HostPlace& place) {
    return {{"memory", place.pinned ? "pinned" : "pageable"},
            {"numa", place.numa},
            {"link_class", !gpu.numa                 ? "unknown"
                           : *gpu.numa == place.numa ? "near"
                                                     : "far"}};
  }

  void add(Route& route, const Gpu& gpu, const HostPlace& place, const Mode& mode) {
    const Buffers host = bench_.workspace().on_host(probe_, place);
    const Buffers device = bench_.workspace().on_gpu(gpu.id);
    const Copy up{device.in, host.out, gpu.id, mode.engine};
    const Copy down{host.in, device.out, gpu.id, mode.engine};
    route.copies.push_back(mode.to_gpu ? up : down);
    if (mode.traffic == "two_way") route.opposing.push_back(mode.to_gpu ? down : up);
  }

  Route route(const Gpu& gpu, const HostPlace& place, const Mode& mode) {
    Route route{ends(gpu.name, mode.to_gpu) + memory_at(gpu, place) +
                    Fields{{"engine", name_of(mode.engine)}, {"traffic", mode.traffic}},
                {},
                {},
                place.pinned};
    add(route, gpu, place, mode);
    return route;
  }

  bool sweep(const Gpu& gpu, const HostPlace& place, const Mode& mode) {
    return std::ranges::all_of(bench_.link_sizes(), [&](size_t size_bytes) {
      return bench_.bandwidth(route(gpu, place, mode), size_bytes);
    });
  }

  bool pinned(const Gpu& gpu, int numa) {
    const HostPlace place{numa};
    for (const Mode& mode : probe_.has_word("variants", "single") ? modes() : std::vector<Mode>{}) {
      if (!bench_.trial(route(gpu, place, {mode.to_gpu, mode.engine, "one_way"})) || !sweep(gpu, place, mode))
        return false;
    }
    return !probe_.has_word("variants", "latency") ||
           bench_.load_latency(ends(gpu.name, true) + memory_at(gpu, place), gpu.id,
                               bench_.workspace().host_chain(numa));
  }

  bool pageable(const Gpu& gpu) {
    const HostPlace place{bench_.near_numa(gpu), false};
    return sweep(gpu, place, {true, Engine::copy, "one_way"}) &&
           sweep(gpu, place, {false, Engine::copy, "one_way"});
  }

  // Each GPU has host buffers of its own, on its own NUMA node.
  void together(const std::vector<Gpu>& gpus) {
    for (const Mode& mode : modes()) {
      Route route{ends("all", mode.to_gpu) + Fields{{"memory", "pinned"},
                                                    {"engine", name_of(mode.engine)},
                                                    {"traffic", mode.traffic},
                                                    {"gpus", gpus.size()}},
                  {}};
      std::map<int, int> slots_taken;
      for (const Gpu& gpu : gpus)
        add(route, gpu, {bench_.near_numa(gpu), true, slots_taken[bench_.near_numa(gpu)]++}, mode);
      if (!bench_.bandwidth(route, bench_.link_sizes().back())) return;
    }
  }

  Bench& bench_;
  const Probe& probe_;
};

}  // namespace

void test_host(Bench& bench) { HostTest(bench).run(); }

}  // namespace hopscope::gpu
