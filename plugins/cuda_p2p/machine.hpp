// The node's GPUs under names that CUDA_VISIBLE_DEVICES cannot change, and the evidence about them.
#pragma once

#include "driver.hpp"
#include "monitor.hpp"
#include "pci_tree.hpp"

#include <hopscope/probe.hpp>

namespace hopscope::gpu {

struct Gpu {
  int id;            // CUDA's number
  std::string name;  // "gpu3": its place among all of the node's GPUs, by PCI address
  Device device;
  std::optional<int> numa;
  std::optional<std::vector<std::string>> nvlinks;
};

class Machine {
 public:
  // See watch_calls().
  explicit Machine(double patience_s);

  [[nodiscard]] Driver& driver() const { return *driver_; }
  [[nodiscard]] const Topology& topology() const { return topology_; }
  [[nodiscard]] const std::vector<Gpu>& gpus() const { return gpus_; }
  // NV#, PIX, PXB, PHB, NODE or SYS.
  [[nodiscard]] std::string link_class(const Gpu& a, const Gpu& b) const;

  // Call before any other use of the driver, or this process counts among the others on a GPU.
  void record_gpus(const Probe& probe) const;
  void record_links(const Probe& probe) const;
  // Call while data moves: an idle link drops to a lower generation.
  [[nodiscard]] Fields state_under_load(const Gpu& gpu) const;

 private:
  std::unique_ptr<Driver> driver_;
  std::unique_ptr<Monitor> monitor_;
  Topology topology_{Topology::Io::pci};
  PciTree tree_{topology_};
  std::vector<Gpu> gpus_;
};

}  // namespace hopscope::gpu
