#include "analysis/limits.hpp"

#include "analysis/rule.hpp"
#include "common/hostlist.hpp"

#include <map>

namespace hopscope {
namespace {

constexpr size_t kLeastFleet = 3;  // with fewer, the median may be the bad node

void check_fixed(const Run& run, const Expectation& limit, const Figures& figures, LimitCheck& check) {
  for (const Measurement* m : figures) {
    const bool low = limit.min && m->value < *limit.min;
    if (low || (limit.max && m->value > *limit.max)) {
      check.misses.push_back({m, host_of(run, m->at), low ? *limit.min : *limit.max, &limit});
    } else {
      ++check.held;
    }
  }
}

void check_fleet(const Result& result, const Run& run, const Expectation& limit, const Figures& figures,
                 LimitCheck& check) {
  // Links between hosts are each other's fleet, as are the hosts of one type.
  const bool across_hosts = !figures.empty() && figures.front()->at.text("path") == "net";
  for (const Figures& point :
       across_hosts ? group_by(figures, {"src", "dst"}) : group_by(figures, {"host"})) {
    std::map<std::string, Figures> by_type;
    for (const Measurement* m : point)
      by_type[host_named(result, m->at.text("host")).text("node_type")].push_back(m);
    for (const auto& [type, fleet] : by_type) {
      if (fleet.size() < kLeastFleet) {
        add_once(check.unmeasured,
                 fmt::format("the fleet limit at {} needs {} hosts of a type", limit.origin, kLeastFleet));
        continue;
      }
      const double centre = median(values_of(fleet));
      Expectation derived = limit;
      const bool higher = fleet.front()->higher_is_better;
      (higher ? derived.min : derived.max) =
          centre * (higher ? 1 - *limit.within_fleet : 1 + *limit.within_fleet);
      const size_t known = check.misses.size();
      check_fixed(run, derived, fleet, check);
      for (size_t i = known; i < check.misses.size(); ++i) check.misses[i].limit = &limit;
    }
  }
}

// The hosts of a run whose node types enable it.
Strings hosts_asked(const Run& run) {
  Strings hosts = run.hosts;
  for (const Object* outcome : facts_of(run, "outcome")) {
    if (outcome->flag("disabled")) std::erase(hosts, outcome->text("host"));
  }
  return hosts;
}

}  // namespace

LimitCheck check_limits(const Result& result, const Run& run) {
  LimitCheck check;
  for (const Expectation& limit : run.expectations) {
    const auto applies_to = [&](const std::string& host) {
      return (limit.node_type.empty() || host.empty() ||
              host_named(result, host).text("node_type") == limit.node_type) &&
             (!limit.at.has("host") || limit.at.text("host") == host);
    };
    Strings silent = hosts_asked(run);
    std::erase_if(silent, [&](const std::string& host) { return !applies_to(host); });
    if (silent.empty() && !run.hosts.empty() && !limit.at.has("host")) continue;
    if (!limit.min && !limit.max && !limit.within_fleet) {
      add_once(check.unmeasured, fmt::format("the result named at {} has no host of the type of {}",
                                             limit.origin, compress_hosts(silent)));
      continue;
    }
    Figures figures;
    for (const Measurement& m : run.measurements) {
      if (!selects(limit, m) || !applies_to(host_of(run, m.at))) continue;
      figures.push_back(&m);
      std::erase_if(silent, [&](const std::string& host) {
        return host == host_of(run, m.at) || host_of(run, m.at).empty();
      });
    }
    limit.within_fleet ? check_fleet(result, run, limit, figures, check)
                       : check_fixed(run, limit, figures, check);
    if (figures.empty() || !silent.empty()) {
      const std::string what = join(split(limit.test + " " + describe(limit.at)), " ");
      add_once(check.unmeasured,
               fmt::format("nothing measured the limit at {}{}{}", limit.origin,
                           what.empty() ? "" : " (" + what + ")",
                           run.hosts.size() > 1 && !silent.empty() ? " on " + compress_hosts(silent) : ""));
    }
  }
  return check;
}

std::string disturbance(const Run& run, const std::string& host) {
  if (shares_cores(run)) return "its ranks shared cores";
  std::vector<double> other;
  std::vector<double> stolen;
  double cpus = 0;
  for (const Object* fact : facts_of(run, "conditions")) {
    if (!host.empty() && fact->text("host") != host) continue;
    other.push_back(fact->number("other_load_cpus").value_or(0));
    stolen.push_back(fact->number("stolen_cpus").value_or(0));
    cpus = fact->number("cpus").value_or(0);
  }
  // Daemons use a few percent of a CPU. One busy process is enough to hold up a pinned thread.
  constexpr double kBusyCpus = 0.35;
  if (!other.empty() && std::ranges::max(other) > kBusyCpus)
    return fmt::format("other work used {:.1f} of its {} CPUs", std::ranges::max(other), cpus);
  if (!stolen.empty() && std::ranges::max(stolen) > std::max(kBusyCpus, 0.1 * cpus))
    return fmt::format("the hypervisor took {:.1f} of its {} CPUs", std::ranges::max(stolen), cpus);
  for (const Object* gpu : facts_of(run, "gpu")) {
    if ((host.empty() || gpu->text("host") == host) && gpu->integer("other_processes") > 0)
      return "other processes used " + gpu->text("name");
  }
  return "";
}

}  // namespace hopscope
