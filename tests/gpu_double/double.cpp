// A model of 8 GPUs in place of the CUDA driver and NVML: two sockets, NVLink in pairs, and four GPUs
// under each socket's tree of switches. It really copies the bytes, and makes up the times.
//
// GPU_DOUBLE_PCI lists their addresses, GPU_DOUBLE_FAULT picks a fault, and CUDA_VISIBLE_DEVICES works
// as CUDA's does.
#include "chain.hpp"
#include "driver.hpp"
#include "monitor.hpp"
#include "plugin.hpp"

#include <hopscope/pages.hpp>
#include <hopscope/pattern.hpp>

#include <fmt/format.h>

#include <deque>
#include <set>
#include <sstream>
#include <thread>

namespace hopscope::gpu {
namespace {

bool fault(std::string_view name) {
  const char* chosen = std::getenv("GPU_DOUBLE_FAULT");
  return chosen != nullptr && name == chosen;
}

std::vector<std::string> listed_in(const char* variable, const char* fallback) {
  const char* text = std::getenv(variable);
  std::istringstream list(text != nullptr ? text : fallback);
  std::vector<std::string> items;
  for (std::string item; std::getline(list, item, ',');) items.push_back(item);
  return items;
}

std::string pci_of(int gpu) { return listed_in("GPU_DOUBLE_PCI", "").at(static_cast<size_t>(gpu)); }

void block_for_good() { std::this_thread::sleep_for(std::chrono::hours(1)); }

class Model final : public Driver {
 public:
  Model() {
    for (const std::string& number : listed_in("CUDA_VISIBLE_DEVICES", "0,1,2,3,4,5,6,7"))
      physical_.push_back(std::stoi(number));
  }

  std::vector<Device> devices() override {
    std::vector<Device> out;
    for (const int gpu : physical_)
      out.push_back(
          {"Model GPU", pci_of(gpu), fmt::format("GPU-model-{}", gpu), uint64_t{48} << 30, 1 << 16});
    return out;
  }
  uint64_t free_bytes(int /*gpu*/) override { return uint64_t{16} << 20; }
  Memory allocate(int gpu, size_t size_bytes) override {
    if (fault("blocking_allocation") && stuck_.contains(gpu) && physical(gpu) == 1) block_for_good();
    return {pages_.emplace_back(size_bytes).data(), size_bytes, gpu};
  }
  void pin(std::span<std::byte> memory) override { pinned_.push_back(memory); }

  bool can_access_peer(int /*gpu*/, int /*peer*/) override { return !fault("no_peer_access"); }
  bool set_peer_access(int gpu, int peer, bool on) override {
    if (!on && stuck_.contains(gpu)) throw std::logic_error("this call would wait for stuck work");
    on ? (void)peers_.insert({gpu, peer}) : (void)peers_.erase({gpu, peer});
    return true;
  }

  void fill(Memory memory, uint64_t seed, double /*timeout_s*/) override {
    fill_pattern({memory.data, memory.size}, seed);
  }
  std::optional<size_t> find_mismatch(Memory memory, uint64_t seed, double /*timeout_s*/) override {
    return hopscope::find_mismatch({memory.data, memory.size}, seed);
  }

  Timing time_copies(std::span<const Copy> copies, bool gate, double /*timeout_s*/,
                     const std::function<void()>& meanwhile) override {
    Timing timing{{}, gate};
    for (const Copy& copy : copies) {
      const int src = physical(copy.src.gpu);
      const int dst = physical(copy.dst.gpu);
      const bool direct = peers_.contains({copy.gpu, copy.gpu == copy.src.gpu ? copy.dst.gpu : copy.src.gpu});
      check(copy, gate, direct);
      std::memcpy(copy.dst.data, copy.src.data, copy.src.size);
      if (fault("corrupting_pair") && direct && src == 2 && dst == 6)
        copy.dst.data[copy.dst.size - 1] ^= std::byte{1};
      if (fault("lost_copy") && src == 3 && dst == kHost) std::memset(copy.dst.data, 0, 1);
      auto [latency_s, rate] = link(src, dst, direct, is_pinned(copy.src) && is_pinned(copy.dst));
      if (fault("slow_download") && dst == kHost) rate /= 5;
      timing.seconds.push_back(static_cast<double>(copy.repeats) *
                               (latency_s + static_cast<double>(copy.src.size) / rate));
    }
    if (meanwhile) meanwhile();
    return timing;
  }

  Chased chase(int /*gpu*/, Memory chain, uint32_t node, uint64_t hops, double /*timeout_s*/) override {
    for (uint64_t hop = 0; hop < hops; ++hop)
      std::memcpy(&node, chain.data + node % kChainNodes * kChainNodeBytes, sizeof node);
    return {static_cast<double>(hops) * 0.7e-6, node};
  }

 private:
  [[nodiscard]] int physical(int gpu) const {
    return gpu == kHost ? kHost : physical_.at(static_cast<size_t>(gpu));
  }

  [[nodiscard]] bool is_pinned(const Memory& memory) const {
    return memory.gpu != kHost || std::ranges::any_of(pinned_, [&](auto range) {
             return memory.data >= range.data() && memory.data + memory.size <= range.data() + range.size();
           });
  }

  // What CUDA would refuse, or never return from.
  void check(const Copy& copy, bool gate, bool direct) {
    const bool between_gpus = copy.src.gpu != kHost && copy.dst.gpu != kHost && copy.src.gpu != copy.dst.gpu;
    if (copy.engine == Engine::kernel && between_gpus && !direct)
      throw std::logic_error("a kernel reached for a peer without access");
    if (gate && !(is_pinned(copy.src) && is_pinned(copy.dst)))
      throw std::logic_error("pageable memory behind the gate");
    if (copy.repeats > 1000) throw std::logic_error("more work than CUDA queues");
    if (fault("hanging_gpu") && stuck_.contains(copy.gpu) && physical(copy.gpu) == 1)
      throw Stuck("the model's GPU is blocked");
    if (!direct || physical(copy.src.gpu) != 1 || physical(copy.dst.gpu) != 4) return;
    if (fault("blocking_copy")) block_for_good();
    if (fault("hanging_pair") || fault("hanging_gpu") || fault("blocking_allocation")) {
      stuck_.insert({copy.src.gpu, copy.dst.gpu});
      throw Stuck("the model's pair hangs");
    }
  }

  // Latency and rate.
  static std::pair<double, double> link(int src, int dst, bool direct, bool pinned) {
    if (src == dst) return {1e-6, 300e9};
    const double limit = fault("narrow_link") && (src == 5 || dst == 5) ? 6.3e9 : 25e9;
    if (src == kHost || dst == kHost) return {1e-6, std::min(limit, pinned ? 25e9 : 10e9)};
    const bool one_socket = src / 4 == dst / 4;
    if (!direct) return {12e-6, std::min(limit, one_socket ? 17e9 : 21e9)};
    if (src / 2 == dst / 2) return {1.5e-6, 50e9};
    if (one_socket && fault("broken_switch")) return {49e-3, 2e9};
    return {2e-6, std::min(limit, one_socket ? 25e9 : 22e9)};
  }

  std::vector<int> physical_;
  std::deque<Pages> pages_;
  std::vector<std::span<std::byte>> pinned_;
  std::set<std::pair<int, int>> peers_;
  std::set<int> stuck_;
};

class ModelMonitor final : public Monitor {
 public:
  std::optional<std::vector<std::string>> nvlinks(const std::string& pci) override {
    if (fault("nvswitch")) return std::vector<std::string>(6, kSwitch);
    for (int gpu = 0; gpu < 8; ++gpu) {
      if (pci_of(gpu) == pci) return std::vector(4, pci_of(gpu ^ 1));
    }
    return std::nullopt;
  }
  std::optional<std::string> throttling(const std::string& pci) override {
    return fault("hot_gpu") && pci == pci_of(7) ? "hardware_thermal" : "none";
  }
};

Plugin model() {
  Plugin plugin = declaration();
  plugin.name = "gpu_double";
  plugin.flags |= HS_PLUGIN_SIMULATED;
  return plugin;
}

}  // namespace

std::unique_ptr<Driver> open_driver() { return std::make_unique<Model>(); }
std::unique_ptr<Monitor> open_monitor() { return std::make_unique<ModelMonitor>(); }

HOPSCOPE_PLUGIN(model())

}  // namespace hopscope::gpu
