// p2p.unavailable: peer access is not offered. p2p.slower_than_staged: it works, but gains nothing.
#include "analysis/gpu_pairs.hpp"
#include "analysis/rule.hpp"

namespace hopscope {
namespace {

// Between sockets, peer writes cross the socket link in small packets and commonly reach 70 to 95%
// of a staged copy's rate.
constexpr double kNoGain = 0.95;
constexpr double kCostly = 0.65;

Finding unavailable(const GpuNode& node, const GpuPairs& pairs) {
  const bool stated = pairs.front()->capable.has_value();
  const auto rate = typical(pairs, &GpuPair::rate, false);
  return {
      .id = "p2p.unavailable",
      .confidence = stated ? Confidence::confirmed : Confidence::likely,
      .summary =
          fmt::format("{} no peer access{}, so copies go through host memory{}.",
                      pairs.size() == node.pairs.size() ? "The GPUs have" : pairs_in_words(pairs) + " have",
                      stated ? "" : " in effect (turning it on changes neither rate nor latency)",
                      rate ? ", at " + human_rate(*rate) : ""),
      .normal =
          "GeForce and TITAN cards since Turing have none over PCIe, and many virtual machines and "
          "two-socket boards offer none either.",
      .causes = {{"not_supported", "The card, the board or the hypervisor does not support it.",
                  "nvidia-smi topo -p2p r",
                  "Keep GPUs that talk much on NVLink, or under one switch of a board that supports it."}},
      .links = links_of(pairs),
      .run = node.run->name};
}

Finding slower_than_staged(const GpuNode& node, const GpuPairs& pairs) {
  const double direct = *typical(pairs, &GpuPair::rate, true);
  const double staged = *typical(pairs, &GpuPair::rate, false);
  return {
      .id = "p2p.slower_than_staged",
      .severity = direct < kCostly * staged ? Severity::warning : Severity::info,
      .summary = fmt::format("Peer access works for {} but gains no bandwidth: {} direct, {} staged.",
                             pairs_in_words(pairs), human_rate(direct), human_rate(staged)),
      .normal =
          "Through a CPU, and more so between sockets, direct copies often reach only 70 to 95% of staged "
          "ones. They still save latency.",
      .causes = {{"root_complex", "The CPU forwards peer traffic slowly.", "nvidia-smi topo -m",
                  "Keep heavy traffic under one switch or on NVLink; NCCL_P2P_LEVEL=PXB stages the rest."}},
      .links = links_of(pairs),
      .run = node.run->name};
}

}  // namespace

Diagnosis p2p_no_gain(const Result& result) {
  Diagnosis diagnosis;
  const auto add = [&](const GpuNode& node, const Finding& finding) {
    // A fleet's nodes are built alike, and one finding serves them all.
    const auto twin = std::ranges::find_if(diagnosis.findings, [&](const Finding& other) {
      return other.id == finding.id && other.severity == finding.severity && other.links == finding.links;
    });
    add_host(twin != diagnosis.findings.end() ? *twin : diagnosis.findings.emplace_back(finding), node.host);
  };
  for (const GpuNode& node : gpu_nodes(result)) {
    if (const GpuPairs pairs = pairs_where(node, [](const GpuPair& pair) { return pair.is_staged(); });
        !pairs.empty())
      add(node, unavailable(node, pairs));
    const GpuPairs pairs = pairs_where(node, [](const GpuPair& pair) {
      return !pair.is_staged() && !pair.is_broken() && !pair.corrupt && pair.rate[1] &&
             *pair.rate[1] < kNoGain * pair.rate[0].value_or(0);
    });
    if (!pairs.empty()) add(node, slower_than_staged(node, pairs));
  }
  return diagnosis;
}

}  // namespace hopscope
