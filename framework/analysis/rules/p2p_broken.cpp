// p2p.broken: peer access is claimed but unusable.
#include "analysis/gpu_pairs.hpp"
#include "analysis/rule.hpp"

#include <functional>

namespace hopscope {
namespace {

std::string figures_in_words(const GpuPairs& pairs, bool direct) {
  Strings parts;
  if (const auto rate = typical(pairs, &GpuPair::rate, direct)) parts.push_back(human_rate(*rate));
  if (const auto latency_s = typical(pairs, &GpuPair::latency_s, direct))
    parts.push_back(human_time(*latency_s) + " a copy");
  return join(parts, " and ");
}

void add_causes(const GpuNode& node, const GpuPairs& broken, Finding& finding) {
  Cause acs{
      "acs_redirect",
      "ACS on the PCIe switch sends peer traffic up to the root complex, where the IOMMU faults or drops it.",
      "sudo lspci -vvv > lspci.txt, and give that file to hopscope explain along with this one (ReqRedir+ "
      "under ACSCtl means on); dmesg | grep -E 'DMAR|AMD-Vi'",
      "Turn ACS off in the firmware, or on each bridge with setpci -s BRIDGE ECAP_ACS+0x6.w=0000, or turn "
      "the IOMMU off. Both weaken the isolation of devices, "
      "so keep them on where GPUs are passed to virtual machines."};
  const Cause firmware{
      "switch_or_driver",
      "The switch's firmware, the board or the driver does not carry peer traffic properly.",
      "dmesg | grep -iE 'xid|aer'; nvidia-smi nvlink -e",
      "Update the firmware and the driver. Until then set NCCL_P2P_DISABLE=1, at the cost of staged copies."};
  const auto all = [&](const auto& holds) {
    return std::ranges::all_of(broken, [&](const GpuPair* pair) { return holds(*pair); });
  };
  if (all(std::mem_fn(&GpuPair::is_nvlink))) {
    finding.causes = {firmware};
    return;
  }
  if (all([](const GpuPair& pair) { return pair.acs_redirect == "on"; })) {
    acs.verdict = Verdict::confirmed;
    finding.confidence = Confidence::confirmed;
    Strings bridges;
    for (const GpuPair* pair : broken)
      std::ranges::for_each(split(pair->acs_bridges, ","),
                            [&](const std::string& bridge) { add_once(bridges, bridge); });
    const bool translating = std::ranges::any_of(
        facts_of(*node.run, "gpu"), [](const Object* gpu) { return gpu->text("iommu") == "translating"; });
    finding.evidence.push_back(fmt::format("ACS redirect is on between every one of them, at {}{}.",
                                           join_some(bridges, 16),
                                           translating ? ", and the IOMMU translates" : ""));
  } else if (all([](const GpuPair& pair) { return pair.acs_redirect == "off"; })) {
    acs.verdict = Verdict::ruled_out;
  } else if (const auto seen = facts_of(*node.run, "acs");
             !seen.empty() && seen.front()->list("bridges").empty()) {
    acs.verdict = Verdict::ruled_out;
    finding.evidence.emplace_back("lspci shows ACS redirect off at every bridge that it lists.");
  } else if (!seen.empty()) {
    finding.evidence.push_back(
        fmt::format("lspci shows ACS redirect on at {}; it does not show whether that is between these GPUs.",
                    join_some(seen.front()->strings("bridges"), 4)));
  }
  finding.causes =
      acs.verdict == Verdict::ruled_out ? std::vector{firmware, acs} : std::vector{acs, firmware};
}

Finding describe_broken(const Result& result, const GpuNode& node, const GpuPairs& broken) {
  Finding finding{.id = "p2p.broken",
                  .severity = Severity::critical,
                  .normal = "A direct copy takes 1 to 3 us, and is about as fast as a staged one or faster.",
                  .links = links_of(broken),
                  .run = node.run->name};
  add_host(finding, node.host);
  const std::string direct = !broken.front()->stall[1].empty() && !broken.front()->latency_s[1]
                                 ? broken.front()->stall[1]
                                 : figures_in_words(broken, true);
  const std::string staged = figures_in_words(broken, false);
  finding.summary = fmt::format("Peer access is broken, not slow, for {}{}: {}{}.", pairs_in_words(broken),
                                on_hosts(result, finding), direct,
                                staged.empty() ? "" : ", against " + staged + " with it off");
  finding.evidence.push_back(link_list(finding.links));
  std::map<std::string, GpuPairs> working;
  for (const GpuPair* pair : pairs_where(
           node, [](const GpuPair& pair) { return !pair.is_broken() && !pair.is_staged() && pair.rate[1]; }))
    working[pair->link_class].push_back(pair);
  Strings others;
  for (const auto& [link_class, pairs] : working)
    others.push_back(fmt::format("{} at {}", pairs_in_words(pairs), figures_in_words(pairs, true)));
  const bool nvlink_fine =
      std::ranges::any_of(working, [](const auto& entry) { return entry.first.starts_with("NV"); }) &&
      std::ranges::none_of(broken, &GpuPair::is_nvlink);
  if (!others.empty())
    finding.evidence.push_back(fmt::format("It works for {}.{}", join(others, "; "),
                                           nvlink_fine ? " NVLink is not the cause." : ""));
  add_causes(node, broken, finding);
  return finding;
}

}  // namespace

Diagnosis p2p_broken(const Result& result) {
  Diagnosis diagnosis;
  for (const GpuNode& node : gpu_nodes(result)) {
    diagnosis.checked = "peer access between GPUs";
    if (const GpuPairs broken = pairs_where(node, std::mem_fn(&GpuPair::is_broken)); !broken.empty())
      diagnosis.findings.push_back(describe_broken(result, node, broken));
  }
  return diagnosis;
}

}  // namespace hopscope
