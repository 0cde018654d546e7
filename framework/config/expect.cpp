#include "config/expect.hpp"

#include "common/statistics.hpp"
#include "common/units.hpp"
#include "result/store.hpp"

#include <map>

namespace hopscope {
namespace {

Object read_coordinates(const Entry& table) {
  Object at;
  for (const Entry& entry : table.members()) {
    if (entry.kind != Entry::Kind::scalar) entry.fail(entry.name + " must be a single value");
    const bool is_size = entry.name.ends_with("bytes");
    at.set(entry.name, is_size ? Value(static_cast<int64_t>(
                                     entry.here([&] { return parse_quantity(entry.scalar.str(), "B"); })))
                               : entry.scalar);
  }
  return at;
}

double read_limit(const Entry& entry, Expectation& limit) {
  const Quantity quantity = entry.here([&] { return parse_quantity(entry.scalar.str()); });
  if (quantity.base.empty() && limit.metric.empty())
    entry.fail(entry.name + R"( needs a unit, such as "2us" or "10GB/s")");
  if (limit.metric.empty() && !has({"s", "B/s", "1/s"}, quantity.base)) {
    entry.fail(fmt::format("'{}' is no time or rate; for a plugin's own unit, name its metric too",
                           entry.scalar.str()));
  }
  if (!limit.unit.empty() && limit.unit != quantity.base) entry.fail("min and max have different units");
  limit.unit = quantity.base;
  return quantity.value;
}

// A known-good fleet gives each point its median over the hosts.
std::vector<Expectation> derive(const Expectation& pattern, const Result& good, const std::string& run_name,
                                double within) {
  std::map<std::string, std::vector<const Measurement*>> points;
  for (const Run& run : good.runs) {
    if (run.name != run_name || is_experiment(run)) continue;
    for (const Measurement& m : run.measurements) {
      const std::string& type = host_named(good, host_of(run, m.at)).text("node_type");
      if (selects(pattern, m) && (pattern.node_type.empty() || pattern.node_type == type))
        points[type + "\n" + point_key(m, {"host"})].push_back(&m);
    }
  }
  std::vector<Expectation> limits;
  for (const auto& [key, same] : points) {
    std::vector<double> values;
    for (const Measurement* m : same) values.push_back(m->value);
    const Measurement& m = *same.front();
    Expectation limit{m.test, m.metric, m.unit, m.at.without({"host"})};
    (m.higher_is_better ? limit.min : limit.max) =
        median(values) * (m.higher_is_better ? 1 - within : 1 + within);
    limit.node_type = key.substr(0, key.find('\n'));
    limit.origin = pattern.origin;
    limits.push_back(limit);
  }
  return limits;
}

}  // namespace

std::vector<Expectation> read_expectation(const Entry& table, const Path& document,
                                          const std::string& run_name, const Strings& tests,
                                          const Strings& node_types) {
  table.allow_only({"test", "metric", "at", "min", "max", "within", "of", "node_type"}, "expect key");
  Expectation limit{.origin = table.where};
  if (const Entry* test = table.find("test")) {
    limit.test = test->text();
    if (!has(tests, limit.test))
      test->fail(
          fmt::format("run '{}' has no test '{}'{}", run_name, limit.test, suggest(limit.test, tests)));
  }
  if (const Entry* metric = table.find("metric")) limit.metric = metric->text();
  if (const Entry* type = table.find("node_type")) {
    limit.node_type = type->text();
    if (!has(node_types, limit.node_type))
      type->fail(fmt::format("the site file has no node type '{}'{}", limit.node_type,
                             suggest(limit.node_type, node_types)));
  }
  if (const Entry* at = table.find("at")) limit.at = read_coordinates(*at);
  if (const Entry* min = table.find("min")) limit.min = read_limit(*min, limit);
  if (const Entry* max = table.find("max")) limit.max = read_limit(*max, limit);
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
  const Result good =
      of.here([&] { return parse_result(read_text(of.path_from(document), kMostResultBytes)); });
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
