// data.corrupt: verification failed.
#include "analysis/rule.hpp"

namespace hopscope {
namespace {

std::vector<Cause> causes_for(const Object& fact) {
  const Cause memory{
      "memory_fault", "Memory or a link flips bits.",
      "Look for machine checks and ECC errors: dmesg, ras-mc-ctl --summary, nvidia-smi -q -d ECC.",
      "Take the node out of service and replace the part."};
  if (fact.text("path") != "peer") {
    return {{"library_fault", "A driver or the MPI library delivers wrong data on this path.",
             "Rerun with another transport, version or node, to see what the fault follows.",
             "Avoid that transport or version, and report it with this result."},
            memory};
  }
  return {
      {"false_peer_access",
       "The driver claims peer access that the hardware lacks, as some drivers did on GeForce cards.",
       "nvidia-smi topo -p2p r; then see whether staged copies (peer access off) verify.",
       "Update the driver. Until then set NCCL_P2P_DISABLE=1, at the cost of staged copies."},
      {"iommu_translation", "The IOMMU or ACS misroutes traffic between the GPUs.",
       "dmesg | grep -E 'DMAR|AMD-Vi|IO_PAGE_FAULT'",
       "On bare metal, turn off ACS or the IOMMU. That weakens the isolation of devices."},
      {"nvswitch_partition", "An NVSwitch refuses the traffic, as it does between Fabric Manager partitions.",
       "dmesg | grep -i xid; systemctl status nvidia-fabricmanager",
       "Put the GPUs in one partition, with a Fabric Manager of the driver's version."},
      memory};
}

}  // namespace

Diagnosis corruption(const Result& result) {
  Diagnosis diagnosis;
  for (const Run& run : result.runs) {
    if (run.source == Source::measured && !facts_of(run, "verified").empty())
      diagnosis.checked = "the data that was moved";
    const auto facts = facts_of(run, "corruption");
    if (facts.empty()) continue;
    Finding finding{
        .id = "data.corrupt",
        .severity = Severity::critical,
        .confidence = Confidence::confirmed,
        .normal = "Every byte arrives as it was sent. Speed means nothing on a path that fails this.",
        .causes = causes_for(*facts.front()),
        .run = run.name};
    for (const Object* fact : facts) {
      add_host(finding, host_of(run, *fact));
      const Link link{fact->text("src"), fact->text("dst")};
      if (!link[0].empty() && std::ranges::count(finding.links, link) == 0) finding.links.push_back(link);
      const std::string where = describe(fact->without({"kind", "what", "test", "host"}));
      if (finding.evidence.size() < 3)
        finding.evidence.push_back(fmt::format("{} ({}): {}", fact->text("test"), where, fact->text("what")));
    }
    finding.summary = fmt::format("Data arrived wrong in run {}{}{}.", run.name, on_hosts(result, finding),
                                  finding.links.empty() ? "" : ": " + link_list(finding.links, " -> "));
    diagnosis.findings.push_back(std::move(finding));
  }
  return diagnosis;
}

}  // namespace hopscope
