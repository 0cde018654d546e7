#include "machine.hpp"

#include "watched_driver.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <future>
#include <set>

namespace hopscope::gpu {
namespace {

template <class T>
Field or_unknown(const char* name, const std::optional<T>& value) {
  return value ? Field(name, *value) : Field(name, "unknown");
}

}  // namespace

Machine::Machine(double patience_s) {
  // Opposing copies need hardware queues of their own, and training environments often allow only one.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 1);
  auto monitor = std::async(std::launch::async, open_monitor);  // it starts as slowly as CUDA does
  driver_ = watch_calls(open_driver(), patience_s);
  const std::vector<Device> devices = driver_->devices();
  monitor_ = monitor.get();

  const std::vector<std::string> in_tree = tree_.gpus();
  std::set<std::string> addresses(in_tree.begin(), in_tree.end());
  for (const Device& device : devices) addresses.insert(device.pci);
  size_t place = 0;
  for (const std::string& pci : addresses) {
    for (size_t id = 0; id < devices.size(); ++id) {
      if (devices[id].pci != pci) continue;
      gpus_.push_back({static_cast<int>(id), fmt::format("gpu{}", place), devices[id], tree_.numa_node(pci),
                       monitor_->nvlinks(pci)});
    }
    ++place;
  }
}

std::string Machine::link_class(const Gpu& a, const Gpu& b) const {
  const auto count = [](const Gpu& gpu, const std::string& end) {
    return gpu.nvlinks ? std::ranges::count(*gpu.nvlinks, end) : 0;
  };
  const auto links =
      count(a, b.device.pci) + std::min(count(a, Monitor::kSwitch), count(b, Monitor::kSwitch));
  if (links > 0) return fmt::format("NV{}", links);
  // Without NVML, a pair that is bridged by NVLink would be judged against pairs that are not.
  return a.nvlinks && b.nvlinks ? tree_.link_class(a.device.pci, b.device.pci) : "unknown";
}

void Machine::record_gpus(const Probe& probe) const {
  for (const Gpu& gpu : gpus_) {
    const std::string& pci = gpu.device.pci;
    probe.fact("gpu",
               {{"name", gpu.name},
                {"model", gpu.device.model},
                {"pci", pci},
                {"uuid", gpu.device.uuid},
                {"cuda_device", gpu.id},
                {"memory_bytes", gpu.device.memory_bytes},
                or_unknown("driver", monitor_->driver_version()),
                or_unknown("numa", gpu.numa),
                {"iommu", tree_.iommu(pci)},
                or_unknown("mig", monitor_->mig(pci)),
                or_unknown("other_processes", monitor_->processes(pci)),
                or_unknown("nvlinks", gpu.nvlinks ? std::optional(gpu.nvlinks->size()) : std::nullopt)});
  }
}

void Machine::record_links(const Probe& probe) const {
  for (const Gpu& src : gpus_) {
    for (const Gpu& dst : gpus_) {
      if (src.id == dst.id) continue;
      const AcsState acs = tree_.acs_between(src.device.pci, dst.device.pci);
      probe.fact("link", {{"src", src.name},
                          {"dst", dst.name},
                          {"link_class", link_class(src, dst)},
                          {"pci_path", tree_.link_class(src.device.pci, dst.device.pci)},
                          {"peer_capable", driver_->can_access_peer(src.id, dst.id)},
                          {"acs_redirect", acs.redirect},
                          {"acs_bridges", fmt::format("{}", fmt::join(acs.bridges, ","))}});
    }
  }
}

Fields Machine::state_under_load(const Gpu& gpu) const {
  const PcieLink in_sysfs = tree_.pcie_link(gpu.device.pci);
  PcieLink link = monitor_->pcie_link(gpu.device.pci);
  if (!link.generation) link = in_sysfs;
  // NVML's maximum is that of the card in its slot, so it would hide a narrow slot.
  link.max_width = std::max(link.max_width, in_sysfs.max_width);
  return {{"endpoint", gpu.name},
          {"pci", gpu.device.pci},
          or_unknown("generation", link.generation),
          or_unknown("width", link.width),
          or_unknown("max_generation", link.max_generation),
          or_unknown("max_width", link.max_width),
          {"under_load", true},
          or_unknown("throttling", monitor_->throttling(gpu.device.pci))};
}

}  // namespace hopscope::gpu
