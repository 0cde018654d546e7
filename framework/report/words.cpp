#include "report/words.hpp"

#include "common/units.hpp"
#include "result/names.hpp"

namespace hopscope {
namespace {

std::string describe_host(const Object& host) {
  Strings parts{host.has("node_type") ? "type " + host.text("node_type") : "", host.text("cpu_model")};
  if (const size_t cores = host.object("topology").list("cores").size(); cores > 0)
    parts.push_back(count_of(cores, "core"));
  if (host.integer("numa_nodes") > 0)
    parts.push_back(count_of(static_cast<size_t>(host.integer("numa_nodes")), "NUMA node"));
  if (host.flag("topology_is_made_up")) parts.back() += " (a made-up topology: nothing was bound)";
  if (const auto memory = host.number("memory_bytes"))
    parts.push_back(fmt::format("{:.0f} GiB", *memory / 0x1p30));
  if (host.integer("gpus") > 0) parts.push_back(count_of(static_cast<size_t>(host.integer("gpus")), "GPU"));
  if (host.has("kernel")) parts.push_back("Linux " + host.text("kernel"));
  std::erase(parts, "");
  return join(parts);
}

}  // namespace

std::string verdict_line(const Result& result, const Judgement& judgement) {
  if (judgement.outcome == Outcome::no_verdict) return "No verdict: " + join_some(judgement.reasons, 3);
  if (judgement.outcome == Outcome::at_fault) {
    const size_t more = judgement.reasons.size() - 1;
    return "At fault: " + judgement.reasons.front() + (more > 0 ? fmt::format(" (and {} more)", more) : "");
  }
  const auto warnings = std::ranges::count(result.findings, Severity::warning, &Finding::severity);
  if (warnings > 0) return "Nothing critical: " + count_of(static_cast<size_t>(warnings), "warning");
  return result.checked.empty() ? "Not judged: no rule had enough figures to compare"
                                : "Healthy: no warning and nothing critical";
}

std::string describe_run(const Run& run) {
  std::string text = run.plugin;
  if (run.settings.has("mpi")) text += " for " + run.settings.text("mpi");
  if (run.status == Status::ok || !run.measurements.empty()) text += fmt::format(", {}", name_of(run.source));
  if (!run.measurements.empty()) text += ", " + count_of(run.measurements.size(), "figure");
  if (!run.measurements.empty() && run.duration_s > 0) text += " in " + human_time(run.duration_s);
  if (run.status != Status::ok) text += fmt::format("; {}: {}", name_of(run.status), run.reason);
  return text;
}

std::map<std::string, Strings> hosts_by_description(const Result& result) {
  std::map<std::string, Strings> hosts;
  for (const Object& host : result.hosts) hosts[describe_host(host)].push_back(host.text("name"));
  return hosts;
}

std::string qualifiers(const Result& result, const Finding& finding) {
  std::string text(name_of(finding.confidence));
  const Run* run = run_named(result, finding.run);
  if (run == nullptr) return text;
  if (run->source == Source::simulated) text += ", simulated";
  const auto has_figures = [](const Run& other) {
    return !is_experiment(other) && !other.measurements.empty();
  };
  if (std::ranges::count_if(result.runs, has_figures) > 1 && !contains(finding.summary, run->name))
    text += ", in " + run->name;
  return text;
}

std::string cause_title(const Cause& cause) {
  constexpr std::array kVerdicts{"", " (confirmed)", " (ruled out)"};
  return cause.id + kVerdicts.at(static_cast<size_t>(cause.verdict));
}

}  // namespace hopscope
