// node.hardware: a host lacks what its node type says it should have.
#include "analysis/rule.hpp"

#include <map>

namespace hopscope {
namespace {

// Firmware and the kernel keep a few percent of the memory out of MemTotal. A lost module is more.
constexpr double kLeastMemoryShare = 0.96;
constexpr double kReservedBytes = 0x1p29;

// A GPU that has fallen off the bus is still listed on it, but CUDA no longer offers it.
std::optional<int64_t> gpus_offered(const Result& result, const std::string& host) {
  for (const Run* run : subjects(result)) {
    const auto count = std::ranges::count_if(facts_of(*run, "gpu"),
                                             [&](const Object* gpu) { return gpu->text("host") == host; });
    if (count > 0 && !run->environment.has("CUDA_VISIBLE_DEVICES")) return count;
  }
  return std::nullopt;
}

Strings faults_of(const Result& result, const Object& host) {
  const Object& wanted = host.object("should_have");
  Strings faults;
  const int64_t gpus = gpus_offered(result, host.text("name")).value_or(host.integer("gpus"));
  if (wanted.has("gpus") && gpus != wanted.integer("gpus"))
    faults.push_back(fmt::format("{} of {} GPUs", gpus, wanted.integer("gpus")));
  if (wanted.has("numa_nodes") && host.integer("numa_nodes") != wanted.integer("numa_nodes")) {
    faults.push_back(
        fmt::format("{} of {} NUMA nodes", host.integer("numa_nodes"), wanted.integer("numa_nodes")));
  }
  const double memory = host.number("memory_bytes").value_or(0);
  if (const auto least = wanted.number("memory_bytes");
      least && memory + kReservedBytes < kLeastMemoryShare * *least) {
    faults.push_back(fmt::format("{} of {} of memory", human_bytes(memory), human_bytes(*least)));
  }
  return faults;
}

}  // namespace

Diagnosis hardware(const Result& result) {
  Diagnosis diagnosis;
  std::map<std::string, Finding> by_fault;
  for (const Object& host : result.hosts) {
    if (!host.has("should_have")) continue;
    diagnosis.checked = "the hardware that node types declare";
    if (const Strings faults = faults_of(result, host); !faults.empty())
      add_host(by_fault[fmt::format("A node of type {} has {}", host.text("node_type"), join(faults))],
               host.text("name"));
  }
  for (const auto& [fault, where] : by_fault) {
    diagnosis.findings.push_back(
        {.id = "node.hardware",
         .severity = Severity::critical,
         .confidence = Confidence::confirmed,
         .summary = fault + on_hosts(result, where) + ".",
         .causes = {{"part_missing",
                     "A part has failed, or a firmware setting differs from the other nodes'.",
                     "lspci -d 10de:; numactl -H; dmidecode -t memory",
                     "Reseat or replace the part, or restore the setting."}},
         .at = where.at});
  }
  return diagnosis;
}

}  // namespace hopscope
