#include "pci_tree.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

namespace hopscope::gpu {
namespace {

std::string address_of(hwloc_obj_t object) {
  const auto& pci =
      object->type == HWLOC_OBJ_BRIDGE ? object->attr->bridge.upstream.pci : object->attr->pcidev;
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci.domain, pci.bus, pci.dev, pci.func);
}

bool is_host_bridge(hwloc_obj_t bridge) {
  return bridge->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_HOST;
}

// Leaves in each list the bridges below the lowest one that both share, and returns that one.
hwloc_obj_t drop_shared(std::vector<hwloc_obj_t>& a, std::vector<hwloc_obj_t>& b) {
  hwloc_obj_t shared = nullptr;
  for (; !a.empty() && !b.empty() && a.back() == b.back(); a.pop_back(), b.pop_back()) shared = a.back();
  return shared;
}

// sysfs gives "16.0 GT/s PCIe".
std::optional<unsigned> generation_of(const std::string& speed) {
  const double transfers = std::strtod(speed.c_str(), nullptr);
  unsigned generation = 0;
  for (const double step : {2.5, 5.0, 8.0, 16.0, 32.0, 64.0}) generation += transfers >= step ? 1 : 0;
  return generation > 0 ? std::optional(generation) : std::nullopt;
}

std::optional<unsigned> width_of(const std::string& text) {
  const auto lanes = static_cast<unsigned>(std::strtoul(text.c_str(), nullptr, 10));
  return lanes > 0 && lanes <= 32 ? std::optional(lanes) : std::nullopt;
}

}  // namespace

std::optional<bool> acs_redirects(const std::string& config_space) {
  // The numbers are those of <linux/pci_regs.h>.
  constexpr size_t kFirstExtended = 0x100;
  constexpr uint32_t kAcsCapability = 0x0D;
  constexpr uint32_t kRequestOrCompletionRedirect = 0x0004 | 0x0008;
  if (config_space.size() < kFirstExtended) return std::nullopt;
  const auto word = [&](size_t offset) {
    uint32_t value = 0;
    if (offset + 4 <= config_space.size()) std::memcpy(&value, config_space.data() + offset, 4);
    return value;
  };
  // Each capability's header has its id in the low half and the next one's offset in the top 12 bits.
  for (size_t offset = kFirstExtended, seen = 0; offset >= kFirstExtended && seen < 1024;
       offset = word(offset) >> 20 & 0xFFC, ++seen) {
    if ((word(offset) & 0xFFFF) == kAcsCapability)
      return (word(offset + 4) >> 16 & kRequestOrCompletionRedirect) != 0;
  }
  return false;
}

PciTree::PciTree(const Topology& topology) : topology_(topology.get()) {
  const char* root = std::getenv("HWLOC_FSROOT");
  devices_ = std::filesystem::path(root != nullptr ? root : "/") / "sys/bus/pci/devices";
}

std::string PciTree::read(const std::string& pci, const std::string& file) const {
  std::ostringstream text;
  text << std::ifstream(devices_ / pci / file, std::ios::binary).rdbuf();
  return text.str();
}

std::vector<std::string> PciTree::gpus() const {
  constexpr unsigned kNvidia = 0x10DE;
  constexpr unsigned kDisplayClass = 0x03;
  std::vector<std::string> out;
  for (hwloc_obj_t device = nullptr; (device = hwloc_get_next_pcidev(topology_, device)) != nullptr;) {
    if (device->attr->pcidev.vendor_id == kNvidia && device->attr->pcidev.class_id >> 8 == kDisplayClass)
      out.push_back(address_of(device));
  }
  std::ranges::sort(out);
  return out;
}

std::vector<hwloc_obj_t> PciTree::bridges_above(const std::string& pci) const {
  std::vector<hwloc_obj_t> out;
  hwloc_obj_t device = hwloc_get_pcidev_by_busidstring(topology_, pci.c_str());
  for (hwloc_obj_t above = device != nullptr ? device->parent : nullptr;
       above != nullptr && above->type == HWLOC_OBJ_BRIDGE; above = above->parent) {
    out.push_back(above);
  }
  return out;
}

std::string PciTree::link_class(const std::string& a, const std::string& b) const {
  auto above_a = bridges_above(a);
  auto above_b = bridges_above(b);
  if (above_a.empty() || above_b.empty()) return "unknown";
  hwloc_obj_t shared = drop_shared(above_a, above_b);
  if (shared == nullptr) return numa_node(a) == numa_node(b) ? "NODE" : "SYS";
  if (is_host_bridge(shared)) return "PHB";
  // One switch shows as an upstream port with one downstream port for each device.
  return above_a.size() <= 1 && above_b.size() <= 1 ? "PIX" : "PXB";
}

AcsState PciTree::acs_between(const std::string& a, const std::string& b) const {
  auto bridges = bridges_above(a);
  auto above_b = bridges_above(b);
  bool all_known = !bridges.empty() && !above_b.empty();
  drop_shared(bridges, above_b);
  bridges.insert(bridges.end(), above_b.begin(), above_b.end());
  std::erase_if(bridges, is_host_bridge);
  AcsState state;
  for (hwloc_obj_t bridge : bridges) {
    const auto redirects = acs_redirects(read(address_of(bridge), "config"));
    all_known &= redirects.has_value();
    if (redirects.value_or(false)) state.bridges.push_back(address_of(bridge));
  }
  // A tree without bridges is a virtual machine's, which hides the real ones.
  state.redirect = !state.bridges.empty() ? "on" : all_known && !bridges.empty() ? "off" : "unknown";
  return state;
}

std::optional<int> PciTree::numa_node(const std::string& pci) const {
  hwloc_obj_t device = hwloc_get_pcidev_by_busidstring(topology_, pci.c_str());
  if (device == nullptr) return std::nullopt;
  hwloc_const_nodeset_t nodes = hwloc_get_non_io_ancestor_obj(topology_, device)->nodeset;
  return hwloc_bitmap_weight(nodes) == 1 ? std::optional(hwloc_bitmap_first(nodes)) : std::nullopt;
}

std::string PciTree::iommu(const std::string& pci) const {
  std::error_code ignored;
  if (!std::filesystem::exists(devices_ / pci, ignored)) return "unknown";
  if (!std::filesystem::exists(devices_ / pci / "iommu_group", ignored)) return "off";
  const std::string type = read(pci, "iommu_group/type");  // "DMA", "DMA-FQ" or "identity"; from Linux 5.11
  return type.starts_with("DMA") ? "translating" : type.starts_with("identity") ? "passthrough" : "unknown";
}

PcieLink PciTree::pcie_link(const std::string& pci) const {
  return {generation_of(read(pci, "current_link_speed")), width_of(read(pci, "current_link_width")),
          generation_of(read(pci, "max_link_speed")), width_of(read(pci, "max_link_width"))};
}

}  // namespace hopscope::gpu
