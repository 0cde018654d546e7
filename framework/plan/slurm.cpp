#include "plan/slurm.hpp"

#include "common/environment.hpp"
#include "common/hostlist.hpp"
#include "common/process.hpp"

#include <csignal>

namespace hopscope {
namespace {

std::string scontrol(Strings words) {
  constexpr double kTimeoutS = 10;  // Slurm's own default for a message
  words.insert(words.begin(), "scontrol");
  return capture(words, {.parent_death_signal = SIGKILL}, kTimeoutS).messages;
}

using Counts = std::map<std::string, int64_t>;

// Of "name[:type]:count(details)", separated by commas.
Counts counts_in(const std::string& list) {
  Counts counts;
  for (const std::string& part : split(list, ")")) {
    for (const std::string& item : split(part.substr(0, part.find('(')), ",")) {
      const Strings fields = split(item, ":");
      if (fields.size() > 1)
        counts[fields.front()] += static_cast<int64_t>(to_number(fields.back()).value_or(0));
    }
  }
  return counts;
}

// From lines such as "Nodes=n[1-2] CPU_IDs=0-63 Mem=0 GRES=gpu:a100:2(IDX:0,2),nic:1(IDX:0)".
std::map<std::string, Counts> counts_by_host(const std::string& job) {
  const auto value_of = [](const std::string& word) { return word.substr(word.find('=') + 1); };
  std::map<std::string, Counts> counts_on;
  for (const std::string& line : split(job, "\n")) {
    const Strings words = split(line);
    if (!line.starts_with("Nodes=") || !words.back().starts_with("GRES=")) continue;
    for (const std::string& host : expand_hosts(value_of(words.front())))
      counts_on[host] = counts_in(value_of(words.back()));
  }
  return counts_on;
}

}  // namespace

bool in_allocation() {
  return !variable("SLURM_JOB_ID").empty() && !variable("SLURM_JOB_NODELIST").empty() &&
         variable("SLURM_SCRIPT_CONTEXT").empty();
}

Object slurm_settings() {
  Object settings;
  for (const std::string& line : split(scontrol({"show", "config"}), "\n")) {
    if (const Strings sides = split(line, "="); sides.size() == 2) settings.set(sides[0], sides[1]);
  }
  return settings;
}

Resources::Resources(const std::string& job) {
  const auto is_by_job_or_task = [](const std::string& line) {
    return matches_any(
        line, {"TresPerJob=*gres*", "TresPerTask=*gres*", "TresPerSocket=*gres*", "*NtasksPerTRES*"});
  };
  if (std::ranges::none_of(split(job, "\n"), is_by_job_or_task)) return;
  std::map<std::string, Counts> counts_on = counts_by_host(job);
  if (counts_on.empty()) return;

  Counts least = counts_on.begin()->second;
  Strings parts;
  for (auto& [name, count] : least) {
    for (auto& [host, counts] : counts_on) count = std::min(count, counts[name]);
    if (count > 0) parts.push_back(name + ":" + std::to_string(count));
  }
  on_every_host_ = parts.empty() ? "none" : join(parts, ",");
  for (auto& [host, counts] : counts_on) {
    if (counts["gpu"] > least["gpu"]) gpus_of_richer_[host] = counts["gpu"];
  }
}

Resources Resources::of_own_job() {
  return Resources(scontrol({"--details", "show", "job", variable("SLURM_JOB_ID")}));
}

std::string Resources::flag_for(const Strings& hosts) const {
  if (hosts.size() == 1 && needs_own_step(hosts.front()))
    return "--gpus=" + std::to_string(gpus_of_richer_.at(hosts.front()));
  return on_every_host_.empty() ? "" : "--gres=" + on_every_host_;
}

}  // namespace hopscope
