// What NVIDIA's management library says of a GPU. Anything may be unknown.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace hopscope::gpu {

struct PcieLink {
  std::optional<unsigned> generation;
  std::optional<unsigned> width;
  std::optional<unsigned> max_generation;
  std::optional<unsigned> max_width;
};

// GPUs are named by PCI address. This base class knows nothing.
class Monitor {
 public:
  static constexpr const char* kSwitch = "switch";

  virtual ~Monitor() = default;
  virtual std::optional<std::string> driver_version() { return {}; }
  virtual PcieLink pcie_link(const std::string& /*pci*/) { return {}; }
  // For each active NVLink, the PCI address at its other end, or kSwitch.
  virtual std::optional<std::vector<std::string>> nvlinks(const std::string& /*pci*/) { return {}; }
  // Why clocks are held down, comma-separated, or "none".
  virtual std::optional<std::string> throttling(const std::string& /*pci*/) { return {}; }
  virtual std::optional<bool> mig(const std::string& /*pci*/) { return {}; }
  virtual std::optional<unsigned> processes(const std::string& /*pci*/) { return {}; }
};

std::unique_ptr<Monitor> open_monitor();

}  // namespace hopscope::gpu
