// endpoint.slow, link.slow, link.asymmetric: all links of one GPU or host, one link, or one direction
// lag others of their kind. link.congested: links that lag only while others are busy.
#include "analysis/lags.hpp"
#include "analysis/pcie.hpp"
#include "analysis/rule.hpp"

#include <map>
#include <set>
#include <tuple>

namespace hopscope {
namespace {

// Less is worth knowing, but costs little.
constexpr double kCostlyFactor = 1.25;

using Lags = std::vector<const Lag*>;

bool is_gpu(const Lag& lag) {
  return lag.figure->conventions.operation == Operation::gpu_copy ||
         lag.figure->conventions.operation == Operation::gpu_access;
}

std::vector<Cause> causes_for(const Lag& lag) {
  if (is_gpu(lag)) {
    return {{"degraded_link",
             "A link runs with fewer lanes or at a lower speed than the others, or retries after errors.",
             "nvidia-smi nvlink -s; nvidia-smi nvlink -e; sudo lspci -vv | grep LnkSta",
             "Reseat the card, its riser or its bridge. The node must go down for that."},
            {"gpu_busy", "The GPU is throttled, of another model, or in use.",
             "nvidia-smi; nvidia-smi -q -d PERFORMANCE", "Measure again when it is idle and cool."}};
  }
  if (lag.figure->at.text("path") == "net" ||
      (lag.figure->conventions.operation == Operation::message && !lag.figure->at.has("path"))) {
    return {{"degraded_link",
             lag.endpoint.empty() ? "A cable or switch port on the route between them is degraded or limited."
                                  : "The host's cable, port or NIC is degraded or limited.",
             "ibstat; iblinkinfo; ethtool NIC; tc qdisc show",
             "Reseat or replace the cable, or lift the limit. Jobs that use the link are interrupted."},
            {"host_busy", "A host is busy, or its NIC sits in a narrow slot.",
             "top; sudo lspci -vv | grep LnkSta", "Measure again when it is idle, or move the card."}};
  }
  if (lag.figure->conventions.operation == Operation::other) {
    return {{"degraded_part", "A part on this path is degraded, busy or set up unlike its peers.",
             "Swap it with a peer's, and see whether the lag follows."}};
  }
  return {
      {"memory_channel", "A memory module is missing, slower than the rest or in the wrong slot.",
       "sudo dmidecode -t memory | grep -E 'Size|Speed'",
       "Fill all channels alike. The node must go down for that."},
      {"host_busy", "Other work is running, or the firmware's power or NUMA settings differ.",
       "top; numactl -H; cpupower frequency-info", "Measure again when it is idle, or restore the setting."}};
}

std::string in_words(const Lag& lag) {
  const Measurement& m = *lag.figure;
  return fmt::format("{} against the usual {} ({} {})", human(lag.value, m.unit), human(lag.usual, m.unit),
                     m.test, m.metric);
}

// Bandwidth tells more than latency, and one way more than both.
const Lag& worst_of(const Lags& lags) {
  return *std::ranges::max(lags, {}, [](const Lag* lag) {
    return std::tuple(lag->figure->higher_is_better, lag->figure->at.text("traffic") != "two_way",
                      lag->factor());
  });
}

Finding make_finding(const char* id, const Lag& worst) {
  // Cores of one chip lie at different distances, and a virtual machine hides which are which.
  const bool by_design = worst.figure->at.text("src").starts_with("core");
  Finding finding{
      .id = id,
      .severity = worst.factor() >= kCostlyFactor && !by_design ? Severity::warning : Severity::info,
      .normal = by_design ? "Cores lie at different distances from each other."
                          : "Parts that are built alike agree to within a few percent.",
      .causes = causes_for(worst),
      .run = worst.run->name};
  add_host(finding, host_of(*worst.run, worst.figure->at));
  return finding;
}

std::optional<Finding> slow_endpoint(const Result& result, const Lags& lags) {
  const Lag& worst = worst_of(lags);
  // The CUDA sample starts both directions without a common gate, and healthy GPUs dip by a fifth.
  if (worst.figure->conventions.directions == Directions::sum && worst.factor() < 1.5) return std::nullopt;
  const auto explains = [&](const Object* link) {
    return link->text("endpoint") == worst.endpoint &&
           link->text("host") == host_of(*worst.run, worst.figure->at) && is_degraded(*link);
  };
  if (std::ranges::any_of(facts_of(*worst.run, "pcie_link"), explains)) return std::nullopt;
  Strings directions;
  for (const Lag* lag : lags) {
    // A limit on one direction also delays the other's acknowledgements a little.
    if (!lag->direction.empty() && lag->factor() * lag->factor() >= worst.factor())
      add_once(directions, lag->direction);
  }
  Finding finding = make_finding("endpoint.slow", worst);
  finding.at.set("endpoint", worst.endpoint);
  if (!directions.empty()) finding.at.set("direction", directions.size() == 1 ? directions.front() : "both");
  finding.summary = fmt::format("{} is slow{}{}: {}.", worst.endpoint,
                                finding.at.text("host") == worst.endpoint ? "" : on_hosts(result, finding),
                                directions.empty()       ? ""
                                : directions.size() == 1 ? " when " + directions.front()
                                                         : " in both directions",
                                in_words(worst));
  return finding;
}

Finding slow_link(const Result& result, const char* id, const Lags& lags) {
  const Lag& worst = worst_of(lags);
  Finding finding = make_finding(id, worst);
  std::set<Link> links;
  for (const Lag* lag : lags) links.insert({lag->figure->at.text("src"), lag->figure->at.text("dst")});
  finding.links.assign(links.begin(), links.end());
  const std::string count = count_of(links.size(), "link");
  finding.summary = fmt::format("{} {} {}{}: {}.", count, links.size() == 1 ? "lags" : "lag",
                                finding.id == "link.asymmetric" ? "in one direction only"
                                : worst.only_under_load         ? "only while other pairs are busy"
                                                                : "others of the same kind",
                                on_hosts(result, finding), link_list(finding.links, " -> "));
  finding.evidence = {
      fmt::format("{}: {}.", describe(worst.figure->at.only({"src", "dst"})), in_words(worst))};
  if (worst.only_under_load) {
    finding.severity = links.size() >= 4 && worst.figure->higher_is_better && worst.factor() >= 2
                           ? Severity::warning
                           : Severity::info;
    finding.normal =
        "Each is fine alone, so their cables are. A network with fewer uplinks than hosts is built to do "
        "this.";
    finding.causes = {{"shared_uplink",
                       "The routes share an uplink, or one is down and the rest carry its load.",
                       "iblinkinfo | grep -i down; compare the hosts' switches",
                       "Restore the uplink, or keep jobs within a switch."}};
  }
  return finding;
}

}  // namespace

Diagnosis slow_links(const Result& result) {
  const LagSurvey survey = survey_lags(result);
  Strings checked;
  if (survey.links > 1) checked.emplace_back("links against others of their kind");
  if (survey.hosts > 1) checked.push_back(fmt::format("{} hosts against each other", survey.hosts));
  Diagnosis diagnosis{.checked = join(checked, "; ")};

  // One cause is one finding, however many tests and cells it shows in.
  const auto place = [](const Lag& lag, const std::string& name) {
    const std::string& host = host_of(*lag.run, lag.figure->at);
    return std::pair(host == name ? "" : host, name);
  };
  std::map<std::pair<std::string, std::string>, Lags> by_endpoint;
  std::set<std::pair<const Run*, Link>> lagging;
  for (const Lag& lag : survey.lags) {
    if (!lag.endpoint.empty()) by_endpoint[place(lag, lag.endpoint)].push_back(&lag);
    if (lag.endpoint.empty() && !lag.only_under_load)
      lagging.insert({lag.run, {lag.figure->at.text("src"), lag.figure->at.text("dst")}});
  }
  std::map<std::pair<std::string, std::string>, Lags> by_kind;
  for (const Lag& lag : survey.lags) {
    const std::string& src = lag.figure->at.text("src");
    const std::string& dst = lag.figure->at.text("dst");
    const auto absorbs = [&](const std::string& end) {
      const auto found = by_endpoint.find(place(lag, end));
      return found != by_endpoint.end() && worst_of(found->second).factor() * 1.5 > lag.factor();
    };
    if (!lag.endpoint.empty() || absorbs(src) || absorbs(dst)) continue;
    // A round trip has no direction.
    const bool one_way =
        !lagging.contains({lag.run, {dst, src}}) && (lag.figure->higher_is_better || is_gpu(lag));
    by_kind[place(lag, lag.only_under_load ? "link.congested"
                       : one_way           ? "link.asymmetric"
                                           : "link.slow")]
        .push_back(&lag);
  }
  for (const auto& [where, lags] : by_endpoint) {
    if (const auto finding = slow_endpoint(result, lags)) diagnosis.findings.push_back(*finding);
  }
  for (const auto& [where, lags] : by_kind)
    diagnosis.findings.push_back(slow_link(result, where.second.c_str(), lags));
  return diagnosis;
}

}  // namespace hopscope
