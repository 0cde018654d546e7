// p2p.shared_uplink: staged copies between neighbouring GPUs are slower than between distant ones.
#include "analysis/gpu_pairs.hpp"
#include "analysis/rule.hpp"

#include <set>

namespace hopscope {
namespace {

using Figure = std::array<std::optional<double>, 2> GpuPair::*;

// Staged rates repeat to within a few percent.
constexpr double kLeastGap = 1.07;

// Being under one switch is transitive, so neighbours form groups in which all are neighbours.
bool forms_groups(const GpuPairs& pairs) {
  std::map<std::string, std::set<std::string>> group_of;
  for (const GpuPair* pair : pairs) {
    for (const std::string& gpu : pair->link) group_of[gpu].insert(pair->link.begin(), pair->link.end());
  }
  return std::ranges::all_of(pairs, [&](const GpuPair* pair) {
    return pair->link_class != "SYS" && group_of[pair->link[0]] == group_of[pair->link[1]];
  });
}

std::optional<Finding> find_in(const GpuNode& node, Figure figure) {
  const auto staged = [&](const GpuPair* pair) { return (pair->*figure)[0].value_or(0); };
  GpuPairs pairs = pairs_where(node, [&](const GpuPair& pair) { return staged(&pair) > 0; });
  if (pairs.size() < 3) return std::nullopt;
  std::ranges::stable_sort(pairs, {}, staged);
  // The widest gap that leaves the slower pairs no more than half of all.
  size_t cut = 1;
  const auto gap = [&](size_t at) { return staged(pairs[at]) / staged(pairs[at - 1]); };
  for (size_t at = 2; at <= pairs.size() / 2; ++at) cut = gap(at) > gap(cut) ? at : cut;
  GpuPairs near(pairs.begin(), pairs.begin() + static_cast<std::ptrdiff_t>(cut));
  const GpuPairs far(pairs.begin() + static_cast<std::ptrdiff_t>(cut), pairs.end());
  if (gap(cut) < kLeastGap || !forms_groups(near)) return std::nullopt;
  std::ranges::sort(near);
  return Finding{
      .id = "p2p.shared_uplink",
      .summary = fmt::format(
          "Staged copies between neighbours ({}) are slower than between distant GPUs: {} against {}{}.",
          pairs_in_words(near), human_rate(*typical(near, figure, false)),
          human_rate(*typical(far, figure, false)),
          figure == &GpuPair::rate ? "" : " each way, with both directions busy"),
      .normal =
          "A staged copy goes up to host memory and down again. Neighbours do both over one switch uplink "
          "and one socket's memory, while distant GPUs have one each.",
      .causes = {{"shared_uplink", "The GPUs share a PCIe switch.", "nvidia-smi topo -m; lspci -tv",
                  "Working peer access keeps their traffic inside the switch."}},
      .links = links_of(near),
      .run = node.run->name};
}

}  // namespace

Diagnosis shared_uplink(const Result& result) {
  for (const GpuNode& node : gpu_nodes(result)) {
    for (const Figure figure : {&GpuPair::rate, &GpuPair::two_way_rate}) {
      if (const auto finding = find_in(node, figure)) return {{*finding}};
    }
  }
  return {};
}

}  // namespace hopscope
