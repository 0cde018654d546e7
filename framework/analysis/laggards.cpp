#include "analysis/laggards.hpp"

#include "common/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace hopscope {
namespace {

struct Spread {
  double centre;
  double sigma;  // enlarged where few values make it uncertain
};

Spread spread_of(const std::vector<double>& speeds) {
  const auto count = static_cast<double>(speeds.size());
  return {median(speeds), robust_sigma(speeds) * (1 + 4 / count)};
}

using Indices = std::vector<size_t>;

class LinkJudge {
 public:
  LinkJudge(const std::vector<Edge>& edges, const Tolerance& tolerance)
      : edges_(edges), tolerance_(tolerance) {
    for (const Edge& edge : edges)
      endpoints_ = std::max<size_t>(endpoints_, std::max(edge.src, edge.dst) + size_t{1});
  }

  Laggards run() {
    Indices all(edges_.size());
    for (size_t i = 0; i < all.size(); ++i) all[i] = i;
    judge(std::move(all), 0);
    return found_;
  }

 private:
  [[nodiscard]] std::vector<double> speeds(const Indices& indices) const {
    std::vector<double> out;
    out.reserve(indices.size());
    for (const size_t i : indices) out.push_back(edges_[i].speed);
    return out;
  }

  [[nodiscard]] Indices without_endpoint(Indices indices, uint32_t endpoint) const {
    std::erase_if(indices, [&](size_t i) { return edges_[i].src == endpoint || edges_[i].dst == endpoint; });
    return indices;
  }

  // A design repeats itself and a fault does not. Slow links are a kind of their own if they join
  // two or more groups of endpoints, as sockets and switches do, or if every endpoint has as many.
  [[nodiscard]] bool is_design(const Indices& slow, const Indices& fast) const {
    std::vector<size_t> slow_degree(endpoints_);
    for (const size_t i : slow) {
      ++slow_degree[edges_[i].src];
      ++slow_degree[edges_[i].dst];
    }
    const auto [least, most] = std::ranges::minmax(slow_degree);
    if (least == 0 || endpoints_ < 4) return false;
    if (least == most) return true;
    // One slow endpoint touches all the others too, but it has no fast link of its own.
    std::vector<bool> has_fast(endpoints_);
    for (const size_t i : fast) has_fast[edges_[i].src] = true;
    return least >= 4 && std::ranges::count(has_fast, false) == 0;
  }

  // Takes slow endpoints out of `indices`, one at a time, worst first.
  void find_endpoints(Indices& indices) {
    // Each pass costs as much as all the rest, so with many endpoints one pass takes them all.
    const bool many = endpoints_ > 16;
    for (size_t pass = 0; pass < (many ? 1 : endpoints_ / 2) && indices.size() > 2; ++pass) {
      std::map<std::pair<uint32_t, bool>, std::vector<double>> sides;
      for (const size_t i : indices) {
        sides[{edges_[i].src, true}].push_back(edges_[i].speed);
        sides[{edges_[i].dst, false}].push_back(edges_[i].speed);
      }
      const Spread overall = spread_of(speeds(indices));
      std::vector<SlowEndpoint> slow;
      for (const auto& [side, own] : sides) {
        const Indices others = many ? Indices{} : without_endpoint(indices, side.first);
        if (own.size() < 2 || (!many && others.size() < 2)) continue;
        const Spread usual = many ? overall : spread_of(speeds(others));
        // Nearly all its links must lag, and their median by more than the noise allows.
        const double best = own.size() <= 5 ? std::ranges::max(own) : quantile(own, 0.85);
        const double noise =
            tolerance_.sigmas * 1.25 * usual.sigma / std::sqrt(static_cast<double>(own.size()));
        const double lag = usual.centre - median(own);
        // With two links, or with two others to go by, there is little more to go on than for one.
        const double least = own.size() < 3 ? tolerance_.link : tolerance_.endpoint;
        if (lag > std::max(least, noise) && usual.centre - best > std::max(least / 2, lag / 3))
          slow.push_back({side.first, side.second, median(own), usual.centre});
      }
      if (slow.empty()) return;
      const uint32_t worst =
          std::ranges::min(slow, {}, [](const SlowEndpoint& one) { return one.speed - one.usual; }).endpoint;
      std::vector<bool> taken(endpoints_);
      for (const SlowEndpoint& one : slow) {
        if (!many && one.endpoint != worst) continue;
        found_.endpoints.push_back(one);
        taken[one.endpoint] = true;
      }
      std::erase_if(indices, [&](size_t i) { return taken[edges_[i].src] || taken[edges_[i].dst]; });
    }
  }

  // Splits at the widest gap between speeds that the design explains, if there is one.
  bool split_kinds(Indices& indices, int depth) {
    std::ranges::sort(indices, {}, [&](size_t i) { return edges_[i].speed; });
    std::vector<std::pair<double, size_t>> gaps;
    for (size_t at = 1; at < indices.size(); ++at) {
      const double gap = edges_[indices[at]].speed - edges_[indices[at - 1]].speed;
      if (gap > tolerance_.endpoint) gaps.emplace_back(gap, at);
    }
    std::ranges::sort(gaps, std::greater{});
    gaps.resize(std::min<size_t>(gaps.size(), 4));
    for (const auto& [gap, at] : gaps) {
      Indices slow(indices.begin(), indices.begin() + static_cast<std::ptrdiff_t>(at));
      Indices fast(indices.begin() + static_cast<std::ptrdiff_t>(at), indices.end());
      if (!is_design(slow, fast)) continue;
      judge(std::move(slow), depth + 1);
      judge(std::move(fast), depth + 1);
      return true;
    }
    return false;
  }

  void judge(Indices indices, int depth) {
    if (!tolerance_.one_kind && depth < 3 && split_kinds(indices, depth)) return;
    find_endpoints(indices);
    for (const SlowEdge& slow : lagging_members(speeds(indices), tolerance_))
      found_.edges.push_back({indices[slow.edge], slow.usual});
  }

  const std::vector<Edge>& edges_;
  const Tolerance& tolerance_;
  size_t endpoints_ = 0;
  Laggards found_;
};

}  // namespace

double sigmas_for(size_t figures) {
  return std::sqrt(2 * std::log(200 * static_cast<double>(std::max<size_t>(figures, 1))));
}

std::vector<SlowEdge> lagging_members(const std::vector<double>& speeds, const Tolerance& tolerance) {
  if (speeds.size() < 2) return {};
  // A handful says nothing of the noise, so a lag must be plain without.
  const bool few = speeds.size() < 5;
  const Spread usual = few ? Spread{quantile(speeds, speeds.size() == 2 ? 1 : 0.67), 0} : spread_of(speeds);
  const double least = std::max(tolerance.link * (few ? 1.4 : 1), tolerance.sigmas * usual.sigma);
  std::vector<SlowEdge> slow;
  for (size_t i = 0; i < speeds.size(); ++i) {
    if (usual.centre - speeds[i] > least) slow.push_back({i, usual.centre});
  }
  return slow;
}

Laggards lagging_links(const std::vector<Edge>& edges, const Tolerance& tolerance) {
  return LinkJudge(edges, tolerance).run();
}

}  // namespace hopscope
