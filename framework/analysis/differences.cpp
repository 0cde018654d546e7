#include "analysis/comparison.hpp"

#include "common/units.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

namespace hopscope {
namespace {

// Each condition, with every value that it has in the result.
using Conditions = std::map<std::string, Strings>;

Conditions conditions_of(const Result& result) {
  Conditions conditions;
  const auto add = [&](const std::string& prefix, const Object& values) {
    for (const Member& member : values) add_once(conditions[prefix + member.name], member.value.str());
  };
  for (const Object& host : result.hosts) {
    add_once(conditions["host"], host.text("name"));
    add("", host.only({"cpu_model", "kernel", "glibc", "huge_pages", "cpus_allowed", "cpu_quota", "gpus",
                       "numa_nodes"}));
  }
  for (const Run& run : result.runs) {
    if (is_experiment(run)) continue;
    add("", run.environment);
    add_once(conditions[run.source == Source::imported ? "tool" : run.plugin + " version"],
             run.source == Source::imported ? run.plugin : run.plugin_version);
    if (run.source == Source::imported) continue;
    add(run.name + ".", run.params);
    add(run.name + ".", run.settings.without({"timeout_s", "mpi"}));
    for (const Object* fact : facts_of(run, "mpi")) add("MPI ", fact->only({"library", "device"}));
    for (const Object* fact : facts_of(run, "transport"))
      add(run.name + " transport ", fact->only({"protocol", "interface"}));
    for (const Object* fact : facts_of(run, "binding"))
      add(run.name + " binding ", fact->only({"cpus_by_rank"}));
    for (const Object* fact : facts_of(run, "gpu")) add("GPU ", fact->only({"model", "driver"}));
  }
  for (auto& [name, values] : conditions) std::ranges::sort(values, natural_less);
  return conditions;
}

}  // namespace

double core_distance_s(const Run& run) {
  double sum = 0;
  double count = 0;
  for (const Object* fact : facts_of(run, "conditions")) {
    const double distance_s = fact->number("core_distance_s").value_or(0);
    if (distance_s <= 0 || !is_plausible(distance_s)) continue;
    sum += std::log(distance_s);
    ++count;
  }
  return count > 0 ? std::exp(sum / count) : 0;
}

Strings differences_between(const Result& before, const Result& after) {
  Conditions old_values = conditions_of(before);
  Conditions new_values = conditions_of(after);
  for (const auto& [name, values] : new_values) old_values.try_emplace(name);
  const auto shown = [](const Strings& values) {
    return values.empty() ? "(not set)" : join_some(values, 3).substr(0, 120);
  };
  Strings differences;
  for (const auto& [name, values] : old_values) {
    if (values != new_values[name])
      differences.push_back(fmt::format("{}: {} -> {}", name, shown(values), shown(new_values[name])));
  }
  for (const Run& run : after.runs) {
    const Run* earlier = run_named(before, run.name);
    const double old_s = earlier != nullptr ? core_distance_s(*earlier) : 0;
    const double new_s = core_distance_s(run);
    if (old_s == 0 || new_s == 0 || std::max(old_s, new_s) < 1.5 * std::min(old_s, new_s)) continue;
    differences.push_back(fmt::format(
        "time between two cores: {} -> {} (a hypervisor moved them; what that can explain is inconclusive)",
        human_time(old_s), human_time(new_s)));
    break;
  }
  return differences;
}

}  // namespace hopscope
