// What a run knows about each two GPUs of a host, whichever tool measured them.
#pragma once

#include "result/result.hpp"

#include <map>

namespace hopscope {

// Both directions together: the worse of the two wherever both are known.
struct GpuPair {
  Link link;
  std::string link_class = {};
  std::optional<bool> capable = {};
  std::string acs_redirect = {};  // "on", "off", or else unknown
  std::string acs_bridges = {};
  // Indexed by whether peer access was on. Rates are per direction; `rate` is the two-way one if that is all
  // there is.
  std::array<std::optional<double>, 2> rate = {};
  std::array<std::optional<double>, 2> two_way_rate = {};
  std::array<std::optional<double>, 2> latency_s = {};
  std::array<std::string, 2> stall = {};
  bool corrupt = false;
  // For want of a staged rate: the direct one is far below what the two GPUs do otherwise.
  bool implausibly_slow = false;

  [[nodiscard]] bool is_nvlink() const { return link_class.starts_with("NV"); }
  // Without a topology, by a rate that PCIe seldom reaches.
  [[nodiscard]] bool may_be_nvlink() const { return link_class.empty() ? rate[1] > 40e9 : is_nvlink(); }
  // Whether copies go through the host even with peer access asked for.
  [[nodiscard]] bool is_staged() const;
  // Peer access is claimed, but unusable.
  [[nodiscard]] bool is_broken() const;
};

struct GpuNode {
  const Run* run;
  std::string host;
  std::vector<GpuPair> pairs;
  bool at_full_rate = false;  // its copies are large enough to fill any link
};

std::vector<GpuNode> gpu_nodes(const Result& result);

// With the smaller name first.
Link undirected(const std::string& a, const std::string& b);

using GpuPairs = std::vector<const GpuPair*>;
template <class Keep>
GpuPairs pairs_where(const GpuNode& node, Keep keep) {
  GpuPairs out;
  for (const GpuPair& pair : node.pairs) {
    if (keep(pair)) out.push_back(&pair);
  }
  return out;
}
std::vector<Link> links_of(const GpuPairs& pairs);
// "8 PXB pairs"
std::string pairs_in_words(const GpuPairs& pairs);
// The median over the pairs that have the figure.
std::optional<double> typical(const GpuPairs& pairs, std::array<std::optional<double>, 2> GpuPair::*figure,
                              bool direct);

}  // namespace hopscope
