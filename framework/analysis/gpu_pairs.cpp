#include "analysis/gpu_pairs.hpp"

#include "analysis/rule.hpp"

#include <cmath>
#include <functional>

namespace hopscope {
namespace {

bool is_gpu_link(const Object& at) {
  return at.text("src").starts_with("gpu") && at.text("dst").starts_with("gpu") &&
         at.text("src") != at.text("dst");
}

void add_figure(const Measurement& m, double largest_bytes, GpuPair& pair) {
  const size_t direct = !m.at.has("peer_access") || m.at.flag("peer_access") ? 1 : 0;
  if (m.unit == "s") {
    pair.latency_s.at(direct) = std::max(pair.latency_s.at(direct).value_or(0), m.value);
  } else if (m.unit == "B/s" && bytes_of(m) == largest_bytes) {
    auto& rate = (m.at.text("traffic") == "two_way" ? pair.two_way_rate : pair.rate).at(direct);
    const double value = throughput(m).value_or(0);
    rate = std::min(rate.value_or(value), value);
  }
}

void add_fact(const Object& fact, GpuPair& pair) {
  if (fact.text("kind") == "corruption") pair.corrupt = true;
  if (fact.text("kind") == "stall") pair.stall.at(fact.flag("peer_access") ? 1 : 0) = fact.text("what");
  if (fact.text("kind") != "link") return;
  if (fact.has("link_class") && fact.text("link_class") != "unknown")
    pair.link_class = fact.text("link_class");
  if (fact.has("peer_capable")) pair.capable = pair.capable.value_or(true) && fact.flag("peer_capable");
  if (fact.has("acs_redirect")) pair.acs_redirect = fact.text("acs_redirect");
  if (fact.has("acs_bridges")) pair.acs_bridges = fact.text("acs_bridges");
}

// One lane of the first PCIe generation carries 0.2 GB/s, and four of the third 3.3 GB/s.
constexpr double kSlowestLink = 0.1e9;
constexpr double kSlowLink = 3.3e9;

// A narrow link slows all of a GPU's pairs, so a pair is only to blame if both its GPUs do far better
// with others over PCIe.
void judge_unstaged(std::vector<GpuPair>& pairs) {
  std::map<std::string, double> best;
  for (const GpuPair& pair : pairs) {
    if (pair.may_be_nvlink()) continue;
    for (const std::string& gpu : pair.link) best[gpu] = std::max(best[gpu], pair.rate[1].value_or(0));
  }
  for (GpuPair& pair : pairs) {
    if (pair.rate[0] || !pair.rate[1]) continue;
    const double otherwise = std::min(best[pair.link[0]], best[pair.link[1]]);
    pair.implausibly_slow = *pair.rate[1] < std::clamp(0.25 * otherwise, kSlowestLink, kSlowLink);
  }
}

}  // namespace

Link undirected(const std::string& a, const std::string& b) {
  return natural_less(a, b) ? Link{a, b} : Link{b, a};
}

bool GpuPair::is_staged() const {
  if (capable) return !*capable;
  // A direct write takes 1 to 3 us, and a staged one over 8: equal latencies give staging away.
  if (!latency_s[0] || !latency_s[1] || *latency_s[1] < 6e-6 ||
      std::abs(*latency_s[1] / *latency_s[0] - 1) > 0.5)
    return false;
  return !rate[0] || !rate[1] || std::abs(*rate[1] - *rate[0]) < 0.1 * *rate[0];
}

bool GpuPair::is_broken() const {
  if (is_staged()) return false;
  if (!stall[1].empty()) return stall[0].empty();  // if staged copies stall too, peer access is not to blame
  // Staging takes up to some 30 us, and even a path through the root complex keeps half its rate.
  const bool crawls = latency_s[1] > 200e-6 && *latency_s[1] > 10 * latency_s[0].value_or(0);
  return crawls || implausibly_slow || (rate[1] && *rate[1] < 0.25 * rate[0].value_or(0));
}

std::vector<GpuNode> gpu_nodes(const Result& result) {
  std::vector<std::pair<std::string, const Object*>> pasted_corruption;
  for (const Run& run : result.runs) {
    for (const Object* fact : facts_of(run, "corruption")) {
      if (run.source == Source::imported && is_gpu_link(*fact))
        pasted_corruption.emplace_back(run.settings.text("file"), fact);
    }
  }
  std::vector<GpuNode> nodes;
  for (const Run* run : subjects(result)) {
    Figures figures;
    std::map<double, size_t> figures_at;
    for (const Measurement& m : run->measurements) {
      if (m.conventions.operation != Operation::gpu_copy || !is_gpu_link(m.at)) continue;
      figures.push_back(&m);
      if (m.unit == "B/s") ++figures_at[bytes_of(m)];
    }
    // The largest size that most links have: a broken one has only its trial's.
    double largest_bytes = 0;
    size_t most = 0;
    for (const auto& [bytes, count] : figures_at) {
      if (count >= most) largest_bytes = bytes;
      most = std::max(most, count);
    }
    if (figures.empty() && facts_of(*run, "stall").empty()) continue;
    // Reads and kernels stand in where they are all that there is.
    const auto is_plain = [](const Measurement* m) { return is_plain_copy(m->at); };
    if (std::ranges::any_of(figures, is_plain)) std::erase_if(figures, std::not_fn(is_plain));

    std::map<std::string, std::map<Link, GpuPair>> hosts;
    const auto pair_at = [&](const Object& at) -> GpuPair& {
      const Link link = undirected(at.text("src"), at.text("dst"));
      return hosts[host_of(*run, at)].try_emplace(link, GpuPair{link}).first->second;
    };
    for (const Measurement* m : figures) add_figure(*m, largest_bytes, pair_at(m->at));
    for (const Object& fact : run->facts) {
      if (is_gpu_link(fact)) add_fact(fact, pair_at(fact));
    }
    // Another tool's output in the same file is of the same machine.
    for (const auto& [file, fact] : pasted_corruption) {
      if (file == run->settings.text("file")) add_fact(*fact, pair_at(*fact));
    }
    for (const auto& [host, pairs] : hosts) {
      GpuNode& node = nodes.emplace_back(GpuNode{run, host, {}});
      for (const auto& [link, pair] : pairs) node.pairs.push_back(pair);
      for (GpuPair& pair : node.pairs) {
        if (!pair.rate[0] && !pair.rate[1]) pair.rate = pair.two_way_rate;
      }
      node.at_full_rate = largest_bytes == 0 || largest_bytes >= 0x1p24;
      if (node.at_full_rate) judge_unstaged(node.pairs);
    }
  }
  return nodes;
}

std::vector<Link> links_of(const GpuPairs& pairs) {
  std::vector<Link> links;
  for (const GpuPair* pair : pairs) links.push_back(pair->link);
  return links;
}

std::string pairs_in_words(const GpuPairs& pairs) {
  Strings classes;
  for (const GpuPair* pair : pairs) add_once(classes, pair->link_class);
  return count_of(pairs.size(), has(classes, "") ? "GPU pair" : join(classes, " and ") + " pair");
}

std::optional<double> typical(const GpuPairs& pairs, std::array<std::optional<double>, 2> GpuPair::*figure,
                              bool direct) {
  std::vector<double> values;
  for (const GpuPair* pair : pairs) {
    if (const auto value = (pair->*figure).at(direct ? 1 : 0)) values.push_back(*value);
  }
  return values.empty() ? std::nullopt : std::optional(median(values));
}

}  // namespace hopscope
