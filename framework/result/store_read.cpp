#include "common/json.hpp"
#include "result/names.hpp"
#include "result/store.hpp"

#include <deque>

namespace hopscope {
namespace {

const std::string& required_text(const Object& object, std::string_view name, std::string_view what) {
  const Value* value = object.find(name);
  if (value == nullptr || value->as<std::string>() == nullptr) refuse("{} lacks the text '{}'", what, name);
  return object.text(name);
}

double checked(double number, std::string_view name) {
  if (!is_plausible(number)) refuse("'{}' is {}, which is out of range", name, number);
  return number;
}

std::optional<double> number_in(const Object& object, std::string_view name) {
  const auto number = object.number(name);
  return number ? std::optional(checked(*number, name)) : std::nullopt;
}

Object take_object(Object& from, std::string_view name) {
  Value value = from.take(name);
  if (value.is_null()) return {};
  if (value.as<Object>() == nullptr) refuse("'{}' must be an object", name);
  return std::move(*value.as<Object>());
}

std::vector<Object> take_objects(Object& from, std::string_view name) {
  std::vector<Object> out;
  Value value = from.take(name);
  if (value.is_null()) return out;
  if (value.as<List>() == nullptr) refuse("'{}' must be a list", name);
  for (Value& item : *value.as<List>()) {
    if (item.as<Object>() == nullptr) refuse("'{}' must hold objects", name);
    out.push_back(std::move(*item.as<Object>()));
  }
  return out;
}

Stats stats_from(const Object& stored, double value) {
  Stats stats{.samples = stored.integer("samples"),
              .ci_low = number_in(stored, "ci_low").value_or(value),
              .ci_high = number_in(stored, "ci_high").value_or(value),
              .coverage = stored.number("coverage").value_or(0),
              .min = number_in(stored, "min").value_or(value),
              .max = number_in(stored, "max").value_or(value),
              .stop = choice_in<Stop>(stored, "stop"),
              .launches = stored.numbers("launches")};
  for (const double launch : stats.launches) checked(launch, "launches");
  return stats;
}

Measurement measurement_from(Value item) {
  if (item.as<Object>() == nullptr) refuse("'measurements' must hold objects");
  Object& stored = *item.as<Object>();
  const auto value = number_in(stored, "value");
  if (!value) refuse("a measurement lacks the number 'value'");
  Measurement m{required_text(stored, "test", "a measurement"),
                required_text(stored, "metric", "a measurement"),
                required_text(stored, "unit", "a measurement"), *value};
  m.higher_is_better = stored.has("better") ? stored.text("better") == "higher" : m.unit.ends_with("/s");
  const Object& c = stored.object("conventions");
  m.conventions = {choice_in<Operation>(c, "operation"), choice_in<Counting>(c, "bytes"),
                   choice_in<Directions>(c, "directions"), choice_in<Statistic>(c, "statistic"),
                   choice_in<Ranks>(c, "ranks")};
  if (stored.has("stats")) m.stats = stats_from(stored.object("stats"), m.value);
  m.details = take_object(stored, "details");
  m.at = take_object(stored, "at");
  for (const Member& coordinate : m.at) checked(coordinate.value.number().value_or(0), coordinate.name);
  return m;
}

Expectation expectation_from(const Object& stored) {
  return {stored.text("test"),
          stored.text("metric"),
          stored.text("unit"),
          stored.object("at"),
          number_in(stored, "min"),
          number_in(stored, "max"),
          number_in(stored, "within_fleet"),
          stored.text("node_type"),
          stored.text("origin")};
}

Run run_from(Object stored, std::deque<Measurement>& measurements) {
  Run run{.name = required_text(stored, "name", "a run"),
          .plugin = required_text(stored, "plugin", "a run"),
          .plugin_version = stored.text("plugin_version"),
          .source = choice_in(stored, "source", Source::imported),
          .status = choice_in<Status>(stored, "status"),
          .reason = stored.text("reason"),
          .required = stored.flag("required"),
          .hosts = stored.strings("hosts"),
          .params = take_object(stored, "params"),
          .settings = take_object(stored, "settings"),
          .environment = take_object(stored, "environment"),
          .experiment = take_object(stored, "experiment"),
          .duration_s = number_in(stored, "duration_s").value_or(0),
          .facts = take_objects(stored, "facts")};
  if (run.status != Status::ok && run.reason.empty()) run.reason = "no reason was recorded";
  for (const Object& fact : run.facts) required_text(fact, "kind", "a fact");
  for (const Object& limit : take_objects(stored, "expectations"))
    run.expectations.push_back(expectation_from(limit));
  for (const Object& finding : take_objects(stored, "findings"))
    run.findings.push_back(finding_from(finding));
  const auto count = static_cast<size_t>(stored.integer("measurements"));
  run.measurements.reserve(count);
  for (; run.measurements.size() < count; measurements.pop_front())
    run.measurements.push_back(std::move(measurements.front()));
  return run;
}

}  // namespace

Finding finding_from(const Object& stored) {
  Finding finding{.id = required_text(stored, "id", "a finding"),
                  .severity = choice_in<Severity>(stored, "severity"),
                  .confidence = choice_in<Confidence>(stored, "confidence"),
                  .summary = stored.text("summary"),
                  .normal = stored.text("normal"),
                  .evidence = stored.strings("evidence"),
                  .at = stored.object("at"),
                  .run = stored.text("run"),
                  .advice = stored.text("advice")};
  for (const Value& item : stored.list("causes")) {
    const Object& cause = item.object();
    finding.causes.push_back({cause.text("id"), cause.text("text"), cause.text("check"), cause.text("fix"),
                              choice_in<Verdict>(cause, "verdict")});
  }
  for (const Value& item : stored.list("links")) {
    const List* ends = item.as<List>();
    if (ends == nullptr || ends->size() != 2) refuse("a link must be a [src, dst] pair");
    finding.links.push_back({ends->front().str(), ends->back().str()});
  }
  return finding;
}

Result parse_result(std::string json) {
  std::deque<Measurement> measurements;
  Value document = parse_json(std::move(json), {"measurements", 2, [&](Value item) {
                                                  measurements.push_back(measurement_from(std::move(item)));
                                                }});
  const std::string schema = document.object().text("schema");
  if (schema.empty()) refuse("not a hopscope result: it has no 'schema'");
  if (schema != kResultSchema)
    refuse("its schema is '{}', and this hopscope reads '{}'", schema, kResultSchema);
  Object& stored = *document.as<Object>();
  Result result{.created = stored.text("created"),
                .version = stored.text("hopscope_version"),
                .assumptions = take_object(stored, "assumptions"),
                .notes = stored.strings("notes"),
                .hosts = take_objects(stored, "hosts"),
                .checked = stored.strings("checked")};
  for (const Object& host : result.hosts) required_text(host, "name", "a host");
  for (const Object& finding : take_objects(stored, "findings"))
    result.findings.push_back(finding_from(finding));
  for (Object& run : take_objects(stored, "runs"))
    result.runs.push_back(run_from(std::move(run), measurements));
  if (!measurements.empty()) refuse("it has measurements outside its runs");
  return result;
}

}  // namespace hopscope
