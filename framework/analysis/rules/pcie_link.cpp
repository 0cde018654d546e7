// pcie.slow_link: a link below its capability, or rates that fit only a narrow or old one.
#include "analysis/pcie.hpp"
#include "analysis/rule.hpp"

#include <map>

namespace hopscope {
namespace {

// Generation 3 at x16, the least that a compute GPU has had since 2012, carries about 12 GB/s, and
// x8 about 6.5.
constexpr double kLeastHostRate = 7.5e9;

using Endpoint = std::pair<std::string, std::string>;  // host, GPU

// Each GPU's best rate to or from pinned host memory.
std::map<Endpoint, double> host_rates(const Run& run) {
  std::map<Endpoint, double> rates;
  for (const Measurement& m : run.measurements) {
    if (m.conventions.operation != Operation::gpu_copy) continue;
    const bool large = !m.at.has("bytes") || bytes_of(m) >= 0x1p23;
    if (m.at.text("path") != "host" || m.unit != "B/s" || !large || m.at.text("traffic") == "two_way" ||
        m.at.text("memory") == "pageable" || m.at.has("gpus"))
      continue;
    double& best = rates[{host_of(run, m.at), m.at.text(m.at.text("src") == "host" ? "dst" : "src")}];
    best = std::max(best, throughput(m).value_or(0));
  }
  return rates;
}

Finding make_finding(const Run& run, const std::string& endpoint, Confidence confidence) {
  return {.id = "pcie.slow_link",
          .severity = Severity::warning,
          .confidence = confidence,
          .normal =
              "At x16, generation 3 carries about 12 GB/s, generation 4 about 25 and generation 5 about 55.",
          .causes = {{"link_training",
                      "The link came up narrower or slower than it can, as with a badly seated card, a poor "
                      "riser or a slot with fewer lanes.",
                      "Under load: nvidia-smi "
                      "--query-gpu=pci.bus_id,pcie.link.gen.current,pcie.link.width.current --format=csv",
                      "Reseat the card, or move it to a full slot; check the slot's bifurcation in the "
                      "firmware. The node must go down for that."}},
          .at = {{"endpoint", endpoint}},
          .run = run.name};
}

}  // namespace

Diagnosis pcie_link(const Result& result) {
  Diagnosis diagnosis;
  for (const Run* run : subjects(result)) {
    auto rates = host_rates(*run);
    const auto links = facts_of(*run, "pcie_link");
    if (!rates.empty() || !links.empty()) diagnosis.checked = "PCIe links";
    Strings degraded;
    std::optional<Finding> finding;
    for (const Object* link : links) {
      if (!is_degraded(*link)) continue;
      if (!finding) finding = make_finding(*run, link->text("endpoint"), Confidence::confirmed);
      add_host(*finding, link->text("host"));
      const auto rate = rates.extract({link->text("host"), link->text("endpoint")});
      degraded.push_back(fmt::format(
          "{} runs at generation {} x{} and can do generation {} x{}{}", link->text("endpoint"),
          link->integer("generation"), link->integer("width"), link->integer("max_generation"),
          link->integer("max_width"), rate ? ", so it moves only " + human_rate(rate.mapped()) : ""));
    }
    for (const auto& [endpoint, rate] : rates) {
      if (rate >= kLeastHostRate) continue;
      if (!finding) finding = make_finding(*run, endpoint.second, Confidence::likely);
      add_host(*finding, endpoint.first);
      degraded.push_back(
          fmt::format("{} moves at most {} to or from the host, which fits only a narrow or old link",
                      endpoint.second, human_rate(rate)));
    }
    if (finding) {
      finding->summary = join_some(degraded, 2) + on_hosts(result, *finding) + ".";
      diagnosis.findings.push_back(*finding);
    }
  }
  return diagnosis;
}

}  // namespace hopscope
