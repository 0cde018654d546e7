#include "config/expect.hpp"

#include "common/statistics.hpp"
#include "common/units.hpp"
#include "result/groups.hpp"
#include "result/store.hpp"

#include <map>

namespace hopscope {
namespace {

Object read_coordinates(const Entry& table) {
  Object at;
  for (const Entry& entry : table.members()) {
    if (entry.kind != Entry::Kind::scalar) entry.fail(entry.name + " must be a single value");
    const bool is_size = entry.name.ends_with("bytes");
    at.set(entry.name, is_size                                      ? Value(static_cast<int64_t>(
                                     entry.here([&] { return parse_quantity(entry.scalar.str(), "B"); })))
                       : entry.name == "src" || entry.name == "dst" ? Value(entry.scalar.str())
                                                                    : entry.scalar);
  }
  return at;
}

double read_limit(const Entry& entry, const List& metrics, Expectation& limit) {
  const std::string written = entry.scalar.str();
  const std::string& unit = declaration_named(metrics, limit.metric).text("unit");
  Quantity quantity = entry.here([&] { return parse_quantity(written); });
  if (!limit.metric.empty()) {
    // A plugin's own unit may be one that would otherwise be scaled, such as "ms".
    const auto own =
        to_number(trim(written.substr(0, written.size() - (written.ends_with(unit) ? unit.size() : 0))));
    if (own) quantity = {*own, unit};
    if (quantity.base != unit)
      entry.fail(fmt::format("'{}' does not fit {}, which is in {}", written, limit.metric, unit));
  } else if (quantity.base.empty()) {
    entry.fail(entry.name + R"( needs a unit, such as "2us" or "10GB/s")");
  } else if (!has({"s", "B/s", "1/s"}, quantity.base)) {
    entry.fail(fmt::format("'{}' is no time or rate; for a plugin's own unit, name its metric too", written));
  }
  if (!limit.unit.empty() && limit.unit != quantity.base) entry.fail("min and max have different units");
  limit.unit = quantity.base;
  return quantity.value;
}

// A known-good fleet gives each point its median over the hosts.
std::vector<Expectation> derive(const Expectation& pattern, const Result& good, const std::string& run_name,
                                double within) {
  const NodeTypes types(good);
  std::map<std::string, Figures> by_type;
  for (const Run& run : good.runs) {
    if (original_name(run) != run_name || is_experiment(run)) continue;
    for (const Measurement& m : run.measurements) {
      const std::string& type = types.of(host_of(run, m.at));
      // Only links that lag are measured alone, so a later run need not have those figures.
      if (selects(pattern, m) && (pattern.node_type.empty() || pattern.node_type == type) &&
          m.at.text("load") != "alone")
        by_type[type].push_back(&m);
    }
  }
  std::vector<Expectation> limits;
  for (const auto& [type, figures] : by_type) {
    for (const Figures& same : group_by(figures, {"host"})) {
      const Measurement& m = *same.front();
      Expectation& limit = limits.emplace_back(Expectation{m.test, m.metric, m.unit, m.at.without({"host"})});
      set_bound(limit, m, median(values_of(same)), within);
      limit.node_type = type;
      limit.origin = pattern.origin;
    }
  }
  return limits;
}

}  // namespace

std::vector<Expectation> read_expectation(const Entry& table, const Path& document, RunSpec& run,
                                          const Strings& node_types) {
  table.allow_only({"test", "metric", "at", "min", "max", "within", "of", "node_type"}, "expect key");
  const std::string& run_name = run.name;
  const Strings& tests = run.job.tests;
  const List metrics = metrics_of(run.plugin.manifest);
  Expectation limit{.origin = table.where};
  if (const Entry* test = table.find("test")) {
    limit.test = test->text();
    if (!has(tests, limit.test))
      test->fail(
          fmt::format("run '{}' has no test '{}'{}", run_name, limit.test, suggest(limit.test, tests)));
  }
  if (const Entry* metric = table.find("metric")) {
    limit.metric = metric->text();
    if (declaration_named(metrics, limit.metric).empty())
      metric->fail(fmt::format("{} has no metric '{}'{}", run.plugin.name, limit.metric,
                               suggest(limit.metric, names_in(metrics))));
  }
  if (const Entry* type = table.find("node_type")) {
    limit.node_type = type->text();
    if (!has(node_types, limit.node_type))
      type->fail(fmt::format("the site file has no node type '{}'{}", limit.node_type,
                             suggest(limit.node_type, node_types)));
  }
  if (const Entry* at = table.find("at")) limit.at = read_coordinates(*at);
  if (const Entry* min = table.find("min")) limit.min = read_limit(*min, metrics, limit);
  if (const Entry* max = table.find("max")) limit.max = read_limit(*max, metrics, limit);
  if (limit.min && limit.max && *limit.min > *limit.max) table.fail("min is above max");

  const bool relative = table.find("within") != nullptr || table.find("of") != nullptr;
  if (relative == (limit.min || limit.max))
    table.fail(R"(give either min or max, or 'within' and 'of', such as within = "10%", of = "fleet")");
  if (!relative) return {limit};
  const double within = table.require("within").fraction();
  const Entry& of = table.require("of");
  if (of.text() == "fleet") {
    limit.within_fleet = within;
    return {limit};
  }
  const Path file = of.path_from(document);
  run.inputs.push_back(file);
  const Result good = of.here([&] { return parse_result(read_text(file, kMostResultBytes)); });
  auto limits = derive(limit, good, run_name, within);
  if (limits.empty())
    of.fail(fmt::format("{} has no figure of run '{}' that this limit selects", of.text(), run_name));
  // A type that the good result lacks gets a limit without bounds, which its hosts cannot pass.
  const auto covers = [&](const std::string& type) {
    return std::ranges::count(limits, type, &Expectation::node_type) > 0;
  };
  if (!limit.node_type.empty() || covers("")) return limits;
  for (const std::string& type : node_types.empty() ? Strings{""} : node_types) {
    if (!covers(type)) limits.emplace_back(limit).node_type = type;
  }
  return limits;
}

}  // namespace hopscope
