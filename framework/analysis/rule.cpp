#include "analysis/rule.hpp"

#include "common/hostlist.hpp"

namespace hopscope {
namespace {

Strings hosts_in(const Finding& finding) {
  return finding.at.has("host") ? Strings{finding.at.text("host")} : finding.at.strings("hosts");
}

}  // namespace

std::vector<const Run*> subjects(const Result& result) {
  std::vector<const Run*> runs;
  for (const Run& run : result.runs) {
    if (!is_experiment(run) || run.experiment.text("role") == "variant") runs.push_back(&run);
  }
  return runs;
}

bool shares_cores(const Run& run) {
  return std::ranges::any_of(facts_of(run, "binding"), [](const Object* binding) {
    return binding->integer("ranks") > binding->integer("cpus");
  });
}

std::vector<const Run*> timed_subjects(const Result& result) {
  std::vector<const Run*> runs = subjects(result);
  std::erase_if(runs, [](const Run* run) { return shares_cores(*run); });
  return runs;
}

std::optional<double> throughput(const Measurement& figure) {
  if (figure.value <= 0) return std::nullopt;
  const Conventions& counted = figure.conventions;
  const double share = (counted.bytes == Counting::read_plus_written ? 0.5 : 1) *
                       (counted.directions == Directions::sum ? 0.5 : 1);
  if (figure.unit == "B/s") return figure.value * share;
  if (bytes_of(figure) <= 0) return std::nullopt;
  if (figure.unit == "1/s") return bytes_of(figure) * figure.value * share;
  return figure.unit == "s" ? std::optional(bytes_of(figure) / figure.value) : std::nullopt;
}

std::optional<double> time_of(const Measurement& figure) {
  const auto rate = throughput(figure);
  return rate && bytes_of(figure) > 0 ? std::optional(bytes_of(figure) / *rate) : std::nullopt;
}

void add_host(Finding& finding, const std::string& host) {
  if (host.empty()) return;
  Strings hosts = hosts_in(finding);
  add_once(hosts, host);
  finding.at = finding.at.without({"host", "hosts"});
  hosts.size() == 1 ? finding.at.set("host", host) : finding.at.set("hosts", hosts);
}

std::string on_hosts(const Result& result, const Finding& finding) {
  const Strings hosts = hosts_in(finding);
  return result.hosts.size() > 1 && !hosts.empty() ? " on " + compress_hosts(hosts) : "";
}

std::string link_list(const std::vector<Link>& links, std::string_view between) {
  Strings names;
  names.reserve(links.size());
  for (const Link& link : links) names.push_back(fmt::format("{}{}{}", link[0], between, link[1]));
  return join_some(names, 8);
}

}  // namespace hopscope
