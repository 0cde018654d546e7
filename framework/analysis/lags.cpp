#include "analysis/lags.hpp"

#include "analysis/gpu_pairs.hpp"
#include "analysis/laggards.hpp"
#include "analysis/rule.hpp"

#include <cmath>
#include <set>
#include <unordered_map>

namespace hopscope {
namespace {

double speed_of(const Measurement& m) {
  return (m.higher_is_better ? 1 : -1) * std::log(std::max(m.value, 1e-30));
}
double value_at(double speed, const Measurement& like) {
  return std::exp(like.higher_is_better ? speed : -speed);
}

// A lost lane or a lower generation costs a link half its rate or more, while healthy ones differ by
// up to a fifth. Latency also varies with hops and sleep states, so it must triple.
Tolerance tolerance_for(const Measurement& m, double sigmas, bool one_kind) {
  return m.higher_is_better ? Tolerance{std::log(1 / 0.7), std::log(1 / 0.94), sigmas, one_kind}
                            : Tolerance{std::log(3.0), std::log(2.5), sigmas, one_kind};
}

// Small transfers measure overheads, which vary from launch to launch far more than links do.
bool is_telling(const Measurement& m) {
  return !m.at.has("bytes") || (m.unit == "s" ? bytes_of(m) <= 1024 : bytes_of(m) >= 0x1p18);
}

class Survey {
 public:
  explicit Survey(const Result& result) : result_(result) {
    size_t figures = 0;
    for (const Run& run : result.runs) figures += run.measurements.size();
    sigmas_ = sigmas_for(figures);
    for (const Object& host : result.hosts)
      kind_of_host_[host.text("name")] = host.text(host.has("node_type") ? "node_type" : "cpu_model");
    for (const GpuNode& node : gpu_nodes(result)) {
      for (const GpuPair& pair : node.pairs) {
        if (pair.is_staged() || pair.is_broken() || pair.corrupt)
          explained_.insert({node.run, node.host, pair.link});
      }
    }
  }

  LagSurvey run() {
    for (const Run* run : timed_subjects(result_)) {
      Figures links;
      for (const Measurement& m : run->measurements) {
        if (!is_telling(m)) continue;
        if (m.at.has("src") && is_judged(*run, m)) links.push_back(&m);
        if (m.at.text("path") != "peer") enlist(*run, m, {"host"});
      }
      judge_links(*run, links);
      enlist_peer_links(*run, links);
    }
    for (const auto& [key, fleet] : fleets_) judge_fleet(fleet);
    return survey_;
  }

 private:
  // Puts a host's figure beside the same one of other hosts, which may each have a run of their own.
  void enlist(const Run& run, const Measurement& m, std::initializer_list<std::string_view> varying) {
    const std::string& host = host_of(run, m.at);
    const bool pasted = run.source == Source::imported;
    if (host.empty() || (!pasted && (result_.hosts.size() < 2 || m.unit != "B/s"))) return;
    const std::string name = pasted && run.hosts.size() == 1 ? run.plugin : original_name(run);
    fleets_[name + kind_of_host_[host] + point_key(m, varying)].emplace_back(&run, &m);
  }

  // A single slow link is found within its host, so a host is judged by its median one.
  void enlist_peer_links(const Run& run, Figures links) {
    std::erase_if(links, [](const Measurement* m) { return m->at.text("path") != "peer"; });
    for (Figures& alike : group_by(links, {"src", "dst"})) {
      std::ranges::sort(alike, {}, &Measurement::value);
      enlist(run, *alike[alike.size() / 2], {"host", "src", "dst"});
    }
  }

  // Staged copies are uneven on healthy machines, and so is the CUDA sample's diagonal.
  [[nodiscard]] bool is_judged(const Run& run, const Measurement& m) const {
    if (m.conventions.operation != Operation::gpu_copy && m.conventions.operation != Operation::gpu_access)
      return true;
    if (m.at.has("gpus") || m.at.text("memory") == "pageable" ||
        m.conventions.bytes == Counting::read_plus_written)
      return false;
    return (!m.at.has("peer_access") || m.at.flag("peer_access")) &&
           !explained_.contains({&run, host_of(run, m.at), undirected(m.at.text("src"), m.at.text("dst"))});
  }

  void judge_links(const Run& run, const Figures& links) {
    std::map<std::string, const Measurement*> alone;
    std::map<std::string, std::string> model_of;
    for (const Object* gpu : facts_of(run, "gpu")) model_of[gpu->text("name")] = gpu->text("model");
    const auto groups = group_by(links, {"src", "dst", "numa"});
    for (const Figures& group : groups) {
      for (const Measurement* m : group.front()->at.text("load") == "alone" ? group : Figures{})
        alone[point_key(*m, {"load"})] = m;
    }
    for (const Figures& group : groups) {
      const Object& at = group.front()->at;
      if (at.text("load") == "alone") continue;
      survey_.links = std::max(survey_.links, group.size());
      // A link's kind includes what is at its ends: the GPU's model, or the host's type.
      const bool is_member = at.text("src") == at.text("dst") || at.text("path") == "host";
      const auto& kinds = is_member ? model_of : kind_of_host_;
      const auto kind = [&](const std::string& end) {
        return kinds.contains(end) ? std::string_view(kinds.at(end)) : "";
      };
      const bool mixed = std::ranges::any_of(
          kinds, [&](const auto& entry) { return entry.second != kinds.begin()->second; });
      std::map<std::pair<std::string_view, std::string_view>, Figures> by_kind;
      for (const Measurement* m : group)
        by_kind[mixed ? std::pair(kind(m->at.text("src")), kind(m->at.text("dst")))
                      : std::pair<std::string_view, std::string_view>()]
            .push_back(m);
      for (const auto& [ends, alike] : by_kind)
        is_member ? judge_members(run, alike) : judge_mesh(run, alike, alone);
    }
  }

  // A GPU's link to the host, or a GPU's or a NUMA node's own memory.
  void judge_members(const Run& run, const Figures& figures) {
    std::vector<double> speeds;
    for (const Measurement* m : figures) speeds.push_back(speed_of(*m));
    for (const SlowEdge& slow : lagging_members(speeds, tolerance_for(*figures.front(), sigmas_, true))) {
      const Measurement& m = *figures[slow.edge];
      const bool receives = m.at.text("src") == "host";
      survey_.lags.push_back({&run, &m, m.value, value_at(slow.usual, m), m.at.text(receives ? "dst" : "src"),
                              m.at.text("path") != "host" ? ""
                              : receives                  ? "receiving"
                                                          : "sending"});
    }
  }

  void judge_mesh(const Run& run, const Figures& figures,
                  const std::map<std::string, const Measurement*>& alone) {
    std::unordered_map<std::string_view, uint32_t> number_of;
    Strings names;
    const auto number = [&](const std::string& name) {
      const auto [place, is_new] = number_of.try_emplace(name, names.size());
      if (is_new) names.push_back(name);
      return place->second;
    };
    std::vector<Edge> edges;
    edges.reserve(figures.size());
    for (const Measurement* m : figures)
      edges.push_back({number(m->at.text("src")), number(m->at.text("dst")), speed_of(*m)});
    const Measurement& like = *figures.front();
    // Links of one SYS class may still cross different numbers of dies, so only NVLink counts are exact.
    const Tolerance tolerance = tolerance_for(like, sigmas_, like.at.text("link_class").starts_with("NV"));

    // A link that was fine when it had the network to itself is congested, not faulty.
    std::vector<double> speeds;
    for (const Edge& edge : edges) speeds.push_back(edge.speed);
    const double centre = median(speeds);
    std::vector<size_t> not_retested;
    size_t recovered = 0;
    size_t stayed = 0;
    const auto congested = [&](size_t i, double usual) {
      survey_.lags.push_back({.run = &run,
                              .figure = figures[i],
                              .value = figures[i]->value,
                              .usual = usual,
                              .only_under_load = true});
    };
    for (size_t i = 0; !alone.empty() && i < edges.size(); ++i) {
      if (centre - edges[i].speed < tolerance.link / 2) continue;
      const bool lags = centre - edges[i].speed > tolerance.link;
      const auto retest = alone.find(point_key(*figures[i], {"load"}));
      if (retest == alone.end()) {
        if (lags) not_retested.push_back(i);
        continue;
      }
      const double unloaded = speed_of(*retest->second);
      const bool recovers = centre - unloaded < tolerance.link;
      if (lags) ++(recovers ? recovered : stayed);
      if (recovers && unloaded - edges[i].speed > tolerance.link) congested(i, retest->second->value);
      edges[i].speed = std::max(edges[i].speed, std::min(unloaded, centre));
    }
    // Of very many suspects only a sample is retested, and it speaks for the rest.
    for (const size_t i : recovered > 4 * stayed ? not_retested : std::vector<size_t>{}) {
      congested(i, value_at(centre, like));
      edges[i].speed = centre;
    }

    const Laggards found = lagging_links(edges, tolerance);
    for (const SlowEndpoint& slow : found.endpoints) {
      const bool directed = like.higher_is_better && like.conventions.directions == Directions::one;
      survey_.lags.push_back({&run, &like, value_at(slow.speed, like), value_at(slow.usual, like),
                              names[slow.endpoint],
                              !directed      ? ""
                              : slow.sending ? "sending"
                                             : "receiving"});
    }
    for (const SlowEdge& slow : found.edges)
      survey_.lags.push_back(
          {&run, figures[slow.edge], value_at(edges[slow.edge].speed, like), value_at(slow.usual, like)});
  }

  void judge_fleet(const std::vector<std::pair<const Run*, const Measurement*>>& fleet) {
    if (fleet.size() < 2) return;
    survey_.hosts = std::max(survey_.hosts, fleet.size());
    std::vector<double> speeds;
    for (const auto& [run, m] : fleet) speeds.push_back(speed_of(*m));
    // One empty memory channel of eight costs an eighth, and unbalances the rest. A pair of ranks
    // varies too much from launch to launch for that.
    Tolerance tolerance = tolerance_for(*fleet.front().second, sigmas_, true);
    if (fleet.front().second->higher_is_better)
      tolerance.link = fleet.front().second->conventions.operation == Operation::message ? std::log(2.0)
                       : fleet.size() >= 8                                               ? std::log(1 / 0.88)
                                                                                         : std::log(1 / 0.8);
    for (const SlowEdge& slow : lagging_members(speeds, tolerance)) {
      const auto& [run, m] = fleet[slow.edge];
      survey_.lags.push_back({run, m, m->value, value_at(slow.usual, *m), host_of(*run, m->at)});
    }
  }

  const Result& result_;
  double sigmas_;
  std::map<std::string, std::string> kind_of_host_;
  std::set<std::tuple<const Run*, std::string, Link>> explained_;  // by the rules for peer access
  std::map<std::string, std::vector<std::pair<const Run*, const Measurement*>>> fleets_;
  LagSurvey survey_;
};

}  // namespace

LagSurvey survey_lags(const Result& result) { return Survey(result).run(); }

}  // namespace hopscope
