// link.slow, pcie.slow_link: so many pairs of GPUs are slow that they are each other's only yardstick,
// and have to be held against what their hardware carries.
#include "analysis/gpu_pairs.hpp"
#include "analysis/rule.hpp"

namespace hopscope {
namespace {

// The slowest NVLink, the RTX A6000's, carries 14 GB/s each way, and copies reach nine tenths of that.
constexpr double kLeastNvlinkRate = 0.4 * 14e9;
// Even four lanes of the third generation carry 3.3 GB/s.
constexpr double kLeastPcieRate = 2e9;

bool works(const GpuPair& pair) { return pair.rate[1] && !pair.is_broken() && !pair.corrupt; }

std::optional<Finding> over_nvlink(const GpuNode& node) {
  const GpuPairs all = pairs_where(node, [](const GpuPair& pair) { return pair.is_nvlink() && works(pair); });
  GpuPairs slow = all;
  std::erase_if(slow, [](const GpuPair* pair) {
    return *pair->rate[1] >= kLeastNvlinkRate * to_number(pair->link_class.substr(2)).value_or(1);
  });
  if (slow.empty() || 2 * slow.size() < all.size()) return std::nullopt;
  return Finding{
      .id = "link.slow",
      .severity = Severity::warning,
      .summary = fmt::format("Direct copies reach only {} for {}",
                             human_rate(*typical(slow, &GpuPair::rate, true)), pairs_in_words(slow)),
      .normal = "The number after NV counts a pair's NVLinks, and each carries 14 GB/s or more.",
      .evidence = {link_list(links_of(slow))},
      .causes = {{"nvlink_down", "The NVLinks are down or not routed, so the traffic takes PCIe.",
                  "nvidia-smi nvlink -s; systemctl status nvidia-fabricmanager",
                  "Start a Fabric Manager of the driver's version, or reseat the bridges."}},
      .links = links_of(slow)};
}

std::optional<Finding> over_pcie(const GpuNode& node) {
  const GpuPairs all =
      pairs_where(node, [](const GpuPair& pair) { return !pair.may_be_nvlink() && works(pair); });
  if (all.empty() ||
      std::ranges::any_of(all, [](const GpuPair* pair) { return *pair->rate[1] >= kLeastPcieRate; }))
    return std::nullopt;
  return Finding{.id = "pcie.slow_link",
                 .severity = Severity::warning,
                 .confidence = Confidence::possible,
                 .summary = fmt::format("Copies over PCIe reach only {} for {}",
                                        human_rate(*typical(all, &GpuPair::rate, true)), pairs_in_words(all)),
                 .normal = "At x16, generation 3 carries about 12 GB/s.",
                 .causes = {{"link_training", "The GPUs' links are narrow or old.",
                             "sudo lspci -vv | grep LnkSta", "Move the cards to full slots."},
                            {"acs_redirect", "Peer access is broken, as by ACS with the IOMMU.",
                             "Measure with peer access off too: staged copies would then be far faster."}},
                 .links = links_of(all)};
}

}  // namespace

Diagnosis slow_everywhere(const Result& result) {
  Diagnosis diagnosis;
  for (const GpuNode& node : gpu_nodes(result)) {
    if (!node.at_full_rate) continue;
    for (std::optional<Finding> finding : {over_nvlink(node), over_pcie(node)}) {
      if (!finding) continue;
      add_host(*finding, node.host);
      finding->summary += on_hosts(result, *finding) + ".";
      finding->run = node.run->name;
      diagnosis.findings.push_back(*finding);
    }
  }
  return diagnosis;
}

}  // namespace hopscope
