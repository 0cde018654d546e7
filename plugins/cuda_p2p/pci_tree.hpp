// Where GPUs sit in the PCI tree, from hwloc and sysfs. HWLOC_FSROOT moves both to a recorded tree.
#pragma once

#include "monitor.hpp"

#include <hopscope/placement.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace hopscope::gpu {

struct AcsState {
  std::string redirect;              // "on", "off" or "unknown"
  std::vector<std::string> bridges;  // those that redirect
};

// Whether a bridge sends peer traffic up to the root complex, from its configuration space. Unknown
// if only the first 64 bytes were readable, as they are for anyone but root.
std::optional<bool> acs_redirects(const std::string& config_space);

class PciTree {
 public:
  explicit PciTree(const Topology& topology);

  // Every NVIDIA GPU, visible to CUDA or not, in the order in which nvidia-smi numbers them.
  [[nodiscard]] std::vector<std::string> gpus() const;
  // PIX, PXB, PHB, NODE or SYS, as nvidia-smi defines them, or "unknown".
  [[nodiscard]] std::string link_class(const std::string& a, const std::string& b) const;
  [[nodiscard]] AcsState acs_between(const std::string& a, const std::string& b) const;
  [[nodiscard]] std::optional<int> numa_node(const std::string& pci) const;
  // "translating", "passthrough", "off" or "unknown".
  [[nodiscard]] std::string iommu(const std::string& pci) const;
  [[nodiscard]] PcieLink pcie_link(const std::string& pci) const;

 private:
  // The bridges above a device, nearest first, ending with its host bridge.
  [[nodiscard]] std::vector<hwloc_obj_t> bridges_above(const std::string& pci) const;
  [[nodiscard]] std::string read(const std::string& pci, const std::string& file) const;

  hwloc_topology_t topology_;
  std::filesystem::path devices_;
};

}  // namespace hopscope::gpu
