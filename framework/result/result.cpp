#include "result/result.hpp"

#include "common/units.hpp"

#include <fmt/chrono.h>

#include <cmath>
#include <ctime>

namespace hopscope {

Result new_result() {
  return {.created = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))), .version = HOPSCOPE_VERSION};
}

Measurement make_measurement(std::string test, const std::string& metric, double value,
                             Conventions conventions, Object at) {
  const char* unit = metric == "latency" ? "s" : metric == "bandwidth" ? "B/s" : "1/s";
  return {std::move(test), metric, unit, value, metric != "latency", conventions, std::move(at)};
}

std::vector<const Object*> facts_of(const Run& run, std::string_view kind) {
  std::vector<const Object*> out;
  for (const Object& fact : run.facts) {
    if (fact.text("kind") == kind) out.push_back(&fact);
  }
  return out;
}

const Object& host_named(const Result& result, std::string_view name) {
  static const Object unknown;
  for (const Object& host : result.hosts) {
    if (host.text("name") == name) return host;
  }
  return unknown;
}

const Run* run_named(const Result& result, std::string_view name) {
  const auto found = std::ranges::find(result.runs, name, &Run::name);
  return found != result.runs.end() ? &*found : nullptr;
}

std::string copy_suffix(int copy) { return fmt::format(" #{}", copy); }

std::string original_name(const Run& run) {
  const size_t mark = run.name.rfind(" #");
  return mark != std::string::npos && to_number(run.name.substr(mark + 2)) ? run.name.substr(0, mark)
                                                                           : run.name;
}

const std::string& host_of(const Run& run, const Object& at) {
  return run.hosts.size() == 1 && !at.has("host") ? run.hosts.front() : at.text("host");
}

bool selects(const Expectation& limit, const Measurement& measurement) {
  const auto fits = [](const std::string& wanted, const std::string& actual) {
    return wanted.empty() || wanted == actual;
  };
  const auto holds = [&](const Member& coordinate) {
    const Value* value = measurement.at.find(coordinate.name);
    return coordinate.name == "host" || (value != nullptr && *value == coordinate.value);
  };
  return fits(limit.test, measurement.test) && fits(limit.metric, measurement.metric) &&
         fits(limit.unit, measurement.unit) && std::ranges::all_of(limit.at, holds);
}

void set_bound(Expectation& limit, const Measurement& like, double usual, double fraction) {
  const double margin = fraction * std::abs(usual);
  like.higher_is_better ? limit.min = usual - margin : limit.max = usual + margin;
}

std::vector<double> launch_values(const Measurement& measurement) {
  const bool several = measurement.stats && !measurement.stats->launches.empty();
  return several ? measurement.stats->launches : std::vector{measurement.value};
}

std::string point_key(const Measurement& measurement, std::initializer_list<std::string_view> left_out) {
  const Conventions& c = measurement.conventions;
  const auto letter = [](auto choice) { return static_cast<char>('a' + static_cast<int>(choice)); };
  std::string key{letter(c.operation), letter(c.bytes), letter(c.directions), letter(c.statistic),
                  letter(c.ranks)};
  return key.append(measurement.test)
      .append(1, '\n')
      .append(measurement.metric)
      .append(1, '\n')
      .append(measurement.at.key(left_out));
}

std::string coordinate_text(const Member& coordinate) {
  const auto number = coordinate.value.number();
  return number && coordinate.name.ends_with("bytes") ? human_bytes(*number) : coordinate.value.str();
}

std::string describe(const Object& at) {
  Strings parts;
  const bool is_link = at.has("src") && at.has("dst");
  if (is_link) parts.push_back(at.find("src")->str() + " -> " + at.find("dst")->str());
  for (const Member& member : at) {
    if (is_link && (member.name == "src" || member.name == "dst")) continue;
    parts.push_back(member.name == "bytes" ? coordinate_text(member)
                                           : member.name + "=" + coordinate_text(member));
  }
  return join(parts);
}

std::string figure_name(const Measurement& measurement) {
  return is_built_in(measurement.metric) ? measurement.test : measurement.test + " " + measurement.metric;
}

std::string describe(const Measurement& measurement, const Object& at) {
  return at.empty() ? figure_name(measurement)
                    : fmt::format("{} ({})", figure_name(measurement), describe(at));
}

}  // namespace hopscope
