#include "result/result.hpp"

#include "common/units.hpp"

#include <ctime>

namespace hopscope {

Result new_result() {
  const std::time_t now = std::time(nullptr);
  std::tm utc{};
  std::array<char, 32> stamp{};
  std::strftime(stamp.data(), stamp.size(), "%FT%TZ", gmtime_r(&now, &utc));
  return {.created = stamp.data(), .version = HOPSCOPE_VERSION};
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

const std::string& host_of(const Run& run, const Object& at) {
  return run.hosts.size() == 1 && !at.has("host") ? run.hosts.front() : at.text("host");
}

bool selects(const Expectation& limit, const Measurement& measurement) {
  const auto fits = [](const std::string& wanted, const std::string& actual) {
    return wanted.empty() || wanted == actual;
  };
  return fits(limit.test, measurement.test) && fits(limit.metric, measurement.metric) &&
         fits(limit.unit, measurement.unit) && measurement.at.includes(limit.at.without({"host"}));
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

}  // namespace hopscope
