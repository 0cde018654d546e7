#include "analysis/limits.hpp"

#include "analysis/rule.hpp"
#include "common/hostlist.hpp"

#include <map>
#include <set>

namespace hopscope {
namespace {

constexpr size_t kLeastFleet = 3;  // with fewer, the median may be the bad node

// A known-good result gives a limit for each figure, so figures are looked up and not searched.
class FigureIndex {
 public:
  explicit FigureIndex(const Run& run) : run_(run) {}

  // At least the figures that have these coordinates, whatever their host.
  const Figures& near(const Object& at) {
    Strings names;
    for (const Member& coordinate : at) {
      if (coordinate.name != "host") names.push_back(coordinate.name);
    }
    const auto key = [&](const Object& place) {
      std::string text;
      for (const std::string& name : names)
        text.append(place.has(name) ? place.find(name)->str() : "").append(1, '\n');
      return text;
    };
    const auto [index, is_new] = by_names_.try_emplace(names);
    for (size_t i = 0; is_new && i < run_.measurements.size(); ++i)
      index->second[key(run_.measurements[i].at)].push_back(&run_.measurements[i]);
    return index->second[key(at)];
  }

 private:
  const Run& run_;
  std::map<Strings, std::unordered_map<std::string, Figures>> by_names_;
};

class Checker {
 public:
  Checker(const Result& result, const Run& run) : run_(run), types_(result), index_(run) {
    Strings hosts = run.hosts;
    for (const Object* outcome : facts_of(run, "outcome")) {
      if (outcome->flag("disabled")) std::erase(hosts, outcome->text("host"));
    }
    for (const std::string& host : hosts) {
      asked_[""].insert(host);
      asked_[types_.of(host)].insert(host);
    }
  }

  LimitCheck check() {
    for (const bool of_fleet : {false, true}) {
      for (const Expectation& limit : run_.expectations) {
        if (limit.within_fleet.has_value() == of_fleet) check(limit);
      }
    }
    return std::move(check_);
  }

 private:
  void check(const Expectation& limit) {
    const std::set<std::string> named{limit.at.text("host")};
    const std::set<std::string>& asked = limit.at.has("host") ? named : asked_[limit.node_type];
    if (asked.empty() && !run_.hosts.empty()) return;
    if (!limit.min && !limit.max && !limit.within_fleet) {
      return check_.add_unmeasured(fmt::format("the result named at {} has no host of the type of {}",
                                               limit.origin, compress_hosts({asked.begin(), asked.end()})));
    }

    Figures figures;
    std::set<std::string_view> answered;
    for (const Measurement* m : index_.near(limit.at)) {
      const std::string& host = host_of(run_, m->at);
      if (!selects(limit, *m) ||
          !(host.empty() ? !limit.at.has("host") && has_its_type(limit, *m) : asked.contains(host)))
        continue;
      figures.push_back(m);
      answered.insert(host);
    }
    limit.within_fleet ? check_fleet(limit, figures) : check_bounds(limit, limit, figures);

    // A figure that spans hosts answers for all of them.
    if (answered.contains("") || (!figures.empty() && answered.size() == asked.size())) return;
    Strings silent;
    if (check_.unmeasured.size() < LimitCheck::kMostSaid)
      std::ranges::copy_if(asked, std::back_inserter(silent),
                           [&](const std::string& host) { return !answered.contains(host); });
    const std::string what = join(split(limit.test + " " + limit.metric + " " + describe(limit.at)), " ");
    const bool some_hosts = run_.hosts.size() > 1 && !silent.empty() && !limit.at.has("src");
    check_.add_unmeasured(fmt::format("nothing measured the limit at {}{}{}", limit.origin,
                                      what.empty() ? "" : " (" + what + ")",
                                      some_hosts ? " on " + compress_hosts(silent) : ""));
  }

  // A link between hosts is of a type if both its ends are.
  [[nodiscard]] bool has_its_type(const Expectation& limit, const Measurement& m) const {
    return limit.node_type.empty() || !m.at.has("src") ||
           (types_.of(m.at.text("src")) == limit.node_type && types_.of(m.at.text("dst")) == limit.node_type);
  }

  void check_bounds(const Expectation& limit, const Expectation& bounds, const Figures& figures) {
    for (const Measurement* m : figures) {
      if (!limit.within_fleet) has_fixed_limit_[static_cast<size_t>(m - run_.measurements.data())] = true;
      const bool low = bounds.min && m->value < *bounds.min;
      if (low || (bounds.max && m->value > *bounds.max)) {
        check_.misses.push_back({m, host_of(run_, m->at), low ? *bounds.min : *bounds.max, &limit});
      } else {
        ++check_.held;
      }
    }
  }

  // Links between hosts are each other's fleet, as are the hosts of one type.
  void check_fleet(const Expectation& limit, const Figures& figures) {
    const bool across_hosts = !figures.empty() && figures.front()->at.text("path") == "net";
    for (const Figures& point :
         across_hosts ? group_by(figures, {"src", "dst"}) : group_by(figures, {"host"})) {
      // Only links that lag are measured alone, so those are no fleet.
      if (point.front()->at.text("load") == "alone") continue;
      std::map<std::string_view, Figures> by_type;
      for (const Measurement* m : point) by_type[types_.of(m->at.text("host"))].push_back(m);
      for (const auto& [type, fleet] : by_type) {
        if (fleet.size() < kLeastFleet) {
          note_small_fleet(limit, fleet);
          continue;
        }
        Expectation bounds;
        set_bound(bounds, *fleet.front(), median(values_of(fleet)), *limit.within_fleet);
        check_bounds(limit, bounds, fleet);
      }
    }
  }

  // A type with too few hosts is tested all the same if its figures have a fixed limit.
  void note_small_fleet(const Expectation& limit, const Figures& fleet) {
    Strings hosts;
    for (const Measurement* m : fleet) {
      if (!has_fixed_limit_[static_cast<size_t>(m - run_.measurements.data())])
        add_once(hosts, host_of(run_, m->at));
    }
    if (hosts.empty()) return;
    check_.add_unmeasured(fmt::format(
        "the fleet limit at {} needs {} {}; give them a fixed limit too", limit.origin, kLeastFleet,
        hosts.front().empty() ? "links"
                              : "hosts of a type, and there are too few like " + compress_hosts(hosts)));
  }

  const Run& run_;
  NodeTypes types_;
  FigureIndex index_;
  std::map<std::string, std::set<std::string>>
      asked_;  // hosts that the run is enabled on, by type; "" is all
  std::vector<bool> has_fixed_limit_ = std::vector<bool>(run_.measurements.size());
  LimitCheck check_;
};

}  // namespace

LimitCheck check_limits(const Result& result, const Run& run) {
  if (run.expectations.empty()) return {};
  return Checker(result, run).check();
}

}  // namespace hopscope
