#include "cli/dry_run.hpp"

#include "common/hostlist.hpp"
#include "common/units.hpp"
#include "protocol/node_type.hpp"

#include <map>

namespace hopscope {
namespace {

// Nothing if it takes the host's hardware to tell.
std::optional<NodeType> predict_type(const std::string& listed, const Site& site) {
  if (is_this_host(listed)) return node_type_of(identify_host(), site.node_types);
  const auto by_hardware = [](const Value& type) {
    return !type.object().object("match").without({"hosts"}).empty();
  };
  if (std::ranges::any_of(site.node_types, by_hardware)) return std::nullopt;
  return node_type_of({{"name", listed}}, site.node_types);
}

void print_types(const Console& console, const Description& description, const Site& site) {
  std::map<std::string, Strings> hosts_of;
  for (const RunSpec& spec : description.runs) {
    for (const std::string& host : spec.hosts.empty() ? Strings{short_name(own_host_name())} : spec.hosts) {
      const auto node = predict_type(host, site);
      add_once(hosts_of[!node                   ? "node type decided on the host, by its hardware"
                        : node->problem.empty() ? "node type " + node->type.text("name")
                                                : node->problem],
               host);
    }
  }
  for (const auto& [type, hosts] : hosts_of) console.line(fmt::format("{}: {}", compress_hosts(hosts), type));
}

// Where there is no launcher, the worker is shown in the form that needs no hopscope, for a debugger.
void print_commands(const Console& console, const RunSpec& spec, const Strings& hosts,
                    const Launcher& launcher) {
  for (const Round& round : plan_rounds(spec, hosts, launcher)) {
    for (const Launch& launch : round.launches) {
      Strings words = launcher_words(launch, launcher, "HOSTFILE");
      const Strings worker =
          words.empty() ? Strings{"run", encode_job(launch.job)} : Strings{"join", "CHANNEL"};
      words.push_back(worker_path().string());
      words.insert(words.end(), worker.begin(), worker.end());
      std::ranges::transform(words, words.begin(), shell_word);
      console.line("  " + join(words, " "));
    }
  }
}

}  // namespace

void print_plan(const Console& console, const Description& description, const Site& site,
                const Launcher& launcher) {
  if (!site.node_types.empty()) print_types(console, description, site);
  double total_s = 0;
  for (const RunSpec& spec : description.runs) {
    const auto excluded = [&](const std::string& host) {
      const auto node = predict_type(host, site);
      return node && (!node->problem.empty() || !node->enables(spec.job.plugin));
    };
    Strings hosts = spec.hosts;
    std::erase_if(hosts, excluded);
    if (spec.hosts.empty() ? excluded("localhost") : hosts.empty()) {
      console.paragraph(spec.name + ": ", spec.plugin.name + " is not enabled on any of its hosts",
                        Style::bold);
      continue;
    }
    if (spec.plugin.library.empty()) {
      console.paragraph(spec.name + ": ", "this install did not build " + spec.plugin.name, Style::bold);
      continue;
    }
    if (!spec.job.problem.empty()) {
      console.paragraph(spec.name + ": ", spec.job.problem, Style::red);
      continue;
    }
    total_s += estimate_duration_s(spec);
    console.paragraph(spec.name + ": ",
                      fmt::format("{} ({}) on {}, {}, about {}", spec.plugin.name, join(spec.job.tests),
                                  hosts.empty() ? "this host" : compress_hosts(hosts),
                                  count_of(static_cast<size_t>(spec.launches), "launch"),
                                  human_time(estimate_duration_s(spec))),
                      Style::bold);
    if (!spec.plugin.mpi.empty()) console.paragraph("  MPI: ", spec.plugin.mpi);
    Strings origins;
    for (const Expectation& limit : spec.expectations) add_once(origins, limit.origin);
    if (!origins.empty()) console.paragraph("  limits: ", join(origins));
    print_commands(console, spec, hosts, launcher);
  }
  Strings unused;
  for (const Entry& limit : site.limits) {
    if (const std::string& run = limit.require("run").text();
        std::ranges::count(description.runs, run, &RunSpec::name) == 0)
      unused.push_back(fmt::format("{} (run '{}')", limit.where, run));
  }
  if (!unused.empty()) console.paragraph("Site limits for runs that are not here: ", join(unused));
  console.line(fmt::format("About {} in all{}. Nothing was started.", human_time(total_s),
                           description.budget_s ? ", and at most " + human_time(*description.budget_s) : ""));
}

}  // namespace hopscope
