#include "common/blocks.hpp"
#include "common/json.hpp"
#include "result/names.hpp"
#include "result/store.hpp"

#include <ostream>

namespace hopscope {
namespace {

void set_if_any(Object& object, std::string_view name, const auto& value) {
  if (!value.empty()) object.set(name, value);
}

Object to_object(const Stats& stats) {
  Object out{{"samples", stats.samples},
             {"ci_low", stats.ci_low},
             {"ci_high", stats.ci_high},
             {"interval", stats.launches.size() > 1 ? "across_launches" : "within_launch"},
             {"coverage", stats.coverage},
             {"min", stats.min},
             {"max", stats.max},
             {"stop", name_of(stats.stop)}};
  set_if_any(out, "launches", stats.launches);
  return out;
}

Object to_object(const Measurement& m) {
  const Conventions& c = m.conventions;
  Object out{{"test", m.test},
             {"metric", m.metric},
             {"unit", m.unit},
             {"value", m.value},
             {"better", m.higher_is_better ? "higher" : "lower"}};
  out.set("at", m.at);
  out.set("conventions", Object{{"operation", name_of(c.operation)},
                                {"bytes", name_of(c.bytes)},
                                {"directions", name_of(c.directions)},
                                {"statistic", name_of(c.statistic)},
                                {"ranks", name_of(c.ranks)}});
  if (m.stats) out.set("stats", to_object(*m.stats));
  set_if_any(out, "details", m.details);
  return out;
}

Object to_object(const Expectation& limit) {
  Object out{{"at", limit.at}};
  set_if_any(out, "test", limit.test);
  set_if_any(out, "metric", limit.metric);
  set_if_any(out, "unit", limit.unit);
  if (limit.min) out.set("min", *limit.min);
  if (limit.max) out.set("max", *limit.max);
  if (limit.within_fleet) out.set("within_fleet", *limit.within_fleet);
  set_if_any(out, "node_type", limit.node_type);
  set_if_any(out, "origin", limit.origin);
  return out;
}

const Object& to_object(const Object& object) { return object; }

// Writes an object without its closing brace, for lists to follow.
void open_object(std::ostream& out, const Object& head) {
  std::string text = to_json(head);
  text.pop_back();
  out << text;
}

template <class Item>
void write_list(std::ostream& out, std::string_view indent, std::string_view name,
                const std::vector<Item>& items) {
  out << ",\n" << indent << '"' << name << "\":[";
  write_in_blocks(out, items, [&](const Item& item, std::string& text) {
    text.append(&item == items.data() ? "\n " : ",\n ").append(indent).append(to_json(to_object(item)));
  });
  out << ']';
}

void write_run(std::ostream& out, const Run& run) {
  Object head{{"name", run.name},
              {"plugin", run.plugin},
              {"source", name_of(run.source)},
              {"status", name_of(run.status)}};
  set_if_any(head, "reason", run.reason);
  set_if_any(head, "plugin_version", run.plugin_version);
  head.set("required", run.required).set("duration_s", run.duration_s).set("params", run.params);
  set_if_any(head, "hosts", run.hosts);
  set_if_any(head, "settings", run.settings);
  set_if_any(head, "environment", run.environment);
  set_if_any(head, "experiment", run.experiment);
  open_object(out, head);
  write_list(out, "   ", "expectations", run.expectations);
  write_list(out, "   ", "facts", run.facts);
  write_list(out, "   ", "findings", run.findings);
  write_list(out, "   ", "measurements", run.measurements);
  out << '}';
}

}  // namespace

Object to_object(const Finding& finding) {
  Object out{{"id", finding.id},
             {"severity", name_of(finding.severity)},
             {"confidence", name_of(finding.confidence)},
             {"summary", finding.summary},
             {"at", finding.at},
             {"evidence", finding.evidence}};
  List causes;
  for (const Cause& cause : finding.causes) {
    causes.emplace_back(Object{{"id", cause.id},
                               {"text", cause.text},
                               {"check", cause.check},
                               {"fix", cause.fix},
                               {"verdict", name_of(cause.verdict)}});
  }
  out.set("causes", std::move(causes));
  List links;
  for (const Link& link : finding.links) links.emplace_back(Strings{link[0], link[1]});
  set_if_any(out, "links", links);
  set_if_any(out, "normal", finding.normal);
  set_if_any(out, "advice", finding.advice);
  set_if_any(out, "run", finding.run);
  return out;
}

void write_result(std::ostream& out, const Result& result) {
  Object head{{"schema", kResultSchema}, {"created", result.created}, {"hopscope_version", result.version}};
  set_if_any(head, "assumptions", result.assumptions);
  set_if_any(head, "notes", result.notes);
  set_if_any(head, "checked", result.checked);
  open_object(out, head);
  write_list(out, " ", "hosts", result.hosts);
  write_list(out, " ", "findings", result.findings);
  out << ",\n \"runs\":[";
  for (const Run& run : result.runs) {
    out << (&run == result.runs.data() ? "\n  " : ",\n  ");
    write_run(out, run);
  }
  out << "]}\n";
}

}  // namespace hopscope
