// The one result: what runs, imports and simulations all produce, and what analysis and reports
// read. schema/result.schema.json and docs/results.md describe its stored form.
#pragma once

#include "common/value.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace hopscope {

enum class Source : uint8_t { measured, imported, simulated };
enum class Status : uint8_t { ok, skipped, failed, timeout, crashed };  // later ones tell more
enum class Severity : uint8_t { info, warning, critical };
enum class Confidence : uint8_t { possible, likely, confirmed };
enum class Verdict : uint8_t { untested, confirmed, ruled_out };
enum class Operation : uint8_t {
  other,
  message,
  collective,
  memory_copy,
  memory_access,
  gpu_copy,
  gpu_access
};
enum class Counting : uint8_t { payload, read_plus_written };
enum class Directions : uint8_t { one, sum };
enum class Statistic : uint8_t { median, mean, best, unknown };
enum class Ranks : uint8_t { none, slowest, mean, root };
enum class Stop : uint8_t { none, precision, budget };

struct Conventions {
  Operation operation = Operation::other;
  Counting bytes = Counting::payload;
  Directions directions = Directions::one;
  Statistic statistic = Statistic::median;
  Ranks ranks = Ranks::none;

  bool operator==(const Conventions&) const = default;
};

struct Stats {
  int64_t samples = 0;
  double ci_low = 0;
  double ci_high = 0;
  double coverage = 0;
  double min = 0;
  double max = 0;
  Stop stop = Stop::none;
  // Each launch's median. With two or more, the interval is across launches; else within one.
  std::vector<double> launches = {};
};

struct Measurement {
  std::string test;
  std::string metric;
  std::string unit;
  double value = 0;
  bool higher_is_better = false;
  Conventions conventions = {};
  Object at = {};
  Object details = {};
  std::optional<Stats> stats = {};
};

struct Cause {
  std::string id;
  std::string text;
  std::string check = {};
  std::string fix = {};
  Verdict verdict = Verdict::untested;
};

using Link = std::array<std::string, 2>;

struct Finding {
  std::string id;
  Severity severity = Severity::info;
  Confidence confidence = Confidence::likely;
  std::string summary = {};
  std::string normal = {};  // what would be normal, and why
  Strings evidence = {};
  std::vector<Cause> causes = {};
  Object at = {};
  std::vector<Link> links = {};
  std::string run = {};     // where it was seen
  std::string advice = {};  // what to adopt, with its measured gain
};

// A limit on the figures of a run that match `test`, `metric` and `at`; empty ones match all.
struct Expectation {
  std::string test = {};
  std::string metric = {};
  std::string unit = {};
  Object at = {};
  std::optional<double> min = {};
  std::optional<double> max = {};
  std::optional<double> within_fleet = {};  // the fraction by which a host may lag its peers' median
  std::string node_type = {};
  std::string origin = {};  // file and line
};

struct Run {
  std::string name;
  std::string plugin;  // or the tool whose output was imported
  std::string plugin_version = {};
  Source source = Source::measured;
  Status status = Status::ok;
  std::string reason = {};
  bool required = false;
  Strings hosts = {};  // where it was started
  Object params = {};
  Object settings = {};     // the run keys in effect
  Object environment = {};  // tuning variables only
  Object experiment = {};   // for a run derived from another: "of", "role" and what was changed
  double duration_s = 0;
  std::vector<Expectation> expectations = {};
  std::vector<Object> facts = {};  // each has a "kind"
  std::vector<Measurement> measurements = {};
  std::vector<Finding> findings = {};  // the plugin's own
};

struct Result {
  std::string created = {};
  std::string version = {};
  Object assumptions = {};
  Strings notes = {};              // what could not be read or done
  std::vector<Object> hosts = {};  // each has a "name"
  std::vector<Run> runs = {};
  std::vector<Finding> findings = {};
  Strings checked = {};  // what analysis had the figures to look for
};

// An empty result, stamped with the time and this program's version.
Result new_result();

inline bool is_built_in(std::string_view metric) {
  return metric == "latency" || metric == "bandwidth" || metric == "rate";
}
// A figure of one of the built-in metrics, with its unit.
Measurement make_measurement(std::string test, const std::string& metric, double value,
                             Conventions conventions, Object at);

// Whether a value is one that a result may hold: ratios and products of such stay finite.
inline bool is_plausible(double value) {
  return value == 0 || (value >= 1e-30 && value <= 1e30) || (value <= -1e-30 && value >= -1e30);
}

std::vector<const Object*> facts_of(const Run& run, std::string_view kind);
const Object& host_named(const Result& result, std::string_view name);
// Null if there is none.
const Run* run_named(const Result& result, std::string_view name);
// A run that is merged into a result which has its name already becomes "name #2", and so on.
std::string copy_suffix(int copy);
// What ties a run to its counterparts in other files: its name before any merging.
std::string original_name(const Run& run);
// The host that a figure or fact of this run belongs to; empty if it spans hosts.
const std::string& host_of(const Run& run, const Object& at);
bool selects(const Expectation& limit, const Measurement& measurement);
// Makes `limit` allow figures like `like` to be worse than `usual` by `fraction` of it.
void set_bound(Expectation& limit, const Measurement& like, double usual, double fraction);
// Each launch's median, or the value alone.
std::vector<double> launch_values(const Measurement& measurement);
// Whether a GPU figure is of the kind that every tool measures: writes by the copy engine.
inline bool is_plain_copy(const Object& at) {
  return at.text("engine") != "kernel" && at.text("access") != "read";
}
inline bool is_experiment(const Run& run) { return !run.experiment.empty(); }

// What makes two measurements the same point, apart from the coordinates left out.
std::string point_key(const Measurement& measurement, std::initializer_list<std::string_view> left_out = {});

// "32 MiB" for a size, the plain value otherwise.
std::string coordinate_text(const Member& coordinate);
// "gpu0 -> gpu1, 32 MiB, engine=copy"
std::string describe(const Object& at);
// The test, with the metric if that is a plugin's own.
std::string figure_name(const Measurement& measurement);
// "pingpong (8 B)": the figure's name, and any of `at`.
std::string describe(const Measurement& measurement, const Object& at);

}  // namespace hopscope
