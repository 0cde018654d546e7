// transport.slow_path: traffic takes a slower path than the machine has.
#include "analysis/experiments.hpp"
#include "analysis/rule.hpp"

#include <hopscope/transport_variables.hpp>

namespace hopscope {
namespace {

// A cache line crosses sockets in under half a microsecond; a trip through the kernel takes several.
constexpr double kSlowestSharedMemoryS = 3e-6;
// One stream gets nine tenths of a NIC with RDMA, and a third or more even with TCP.
constexpr double kLeastNicShare = 0.25;

std::string gigabits(double rate) { return fmt::format("{:g} Gb/s", rate * 8 / 1e9); }

Finding make_finding(const Run& run, Confidence confidence, std::string summary, bool within_node) {
  Strings steering;
  for (const TransportVariable& variable : kTransportVariables) {
    if (const Value* value = run.environment.find(variable.name))
      steering.push_back(fmt::format("{}={}", variable.name, value->str()));
  }
  Finding finding{
      .id = "transport.slow_path",
      .severity = Severity::warning,
      .confidence = confidence,
      .summary = std::move(summary),
      .normal = within_node ? "Ranks of one node talk through shared memory, in 0.1 to 1 us."
                            : "Large messages reach most of the fastest NIC's rate.",
      .causes = {{"transport_setting", "A setting keeps MPI from its fast transport.",
                  "env | grep -E '^(UCX_|FI_|I_MPI_|OMPI_MCA_|MPIR_CVAR_|MVP_|MV2_)'",
                  "Unset it, or add the fast transport to it (for UCX_TLS: sm within a node, rc or dc "
                  "between nodes)."},
                 within_node
                     ? Cause{"isolated_ranks", "The ranks cannot share memory, as in separate containers.",
                             "df /dev/shm; ucx_info -d | grep Transport",
                             "Start a node's ranks in one container, or share the IPC namespace, which "
                             "isolates them less."}
                     : Cause{"fabric_unused",
                             "The MPI library was built without the fabric's support, or the link is limited "
                             "on the way.",
                             "ibstat; ucx_info -d | grep Transport; ethtool NIC; tc qdisc show",
                             "Use an MPI that supports the fabric, or lift the limit."}},
      .run = run.name};
  if (steering.empty() && run.source == Source::measured) std::swap(finding.causes[0], finding.causes[1]);
  if (!steering.empty()) finding.evidence.push_back("The run had " + join(steering, " ") + ".");
  return finding;
}

std::optional<Finding> within_node(const Run& run) {
  const Measurement* fastest = nullptr;
  for (const Measurement& m : run.measurements) {
    const bool small_message = m.conventions.operation == Operation::message && m.unit == "s" &&
                               m.at.has("bytes") && bytes_of(m) <= 1024;
    if (small_message && m.at.text("path") == "shm" && (fastest == nullptr || m.value < fastest->value))
      fastest = &m;
  }
  std::optional<Finding> finding;
  const auto transports = facts_of(run, "transport");
  for (const Object* transport : transports) {
    if (transport->text("path") != "shm" || transport->text("protocol") != "tcp") continue;
    if (!finding) {
      finding = make_finding(
          run, Confidence::confirmed,
          fmt::format("In run {}, ranks of one node talk over TCP: interface {} counted their bytes.",
                      run.name, transport->text("interface")),
          true);
    }
    add_host(*finding, transport->text("host"));
  }
  if (transports.empty() && fastest != nullptr && fastest->value > kSlowestSharedMemoryS &&
      fastest->value < 0.5e-3) {
    finding =
        make_finding(run, Confidence::likely,
                     fmt::format("In {}, ranks of one node are as slow as over a network.", run.name), true);
  }
  if (finding && fastest != nullptr)
    finding->evidence.push_back(fmt::format("A message of {} takes {}.", human_bytes(bytes_of(*fastest)),
                                            human_time(fastest->value)));
  return finding;
}

std::optional<Finding> between_nodes(const Result& result, const Run& run) {
  std::optional<Finding> finding;
  std::vector<double> rates_in_use;
  const auto nics = facts_of(run, "nic");
  for (const Object* used : facts_of(run, "transport")) {
    if (used->text("path") != "net" || !used->has("interface")) continue;
    const double rate = used->number("rate").value_or(0);
    if (rate > 0) rates_in_use.push_back(rate);
    const auto better = std::ranges::find_if(nics, [&](const Object* nic) {
      return nic->text("host") == used->text("host") &&
             ((nic->text("protocol") == "rdma" && used->text("protocol") == "tcp") ||
              (rate > 0 && nic->number("rate") > 2.5 * rate));
    });
    if (better == nics.end()) continue;
    if (!finding) {
      finding = make_finding(
          run, Confidence::confirmed,
          fmt::format("In run {}, traffic takes {} ({}) although {} ({}, {}) is up.", run.name,
                      used->text("interface"), used->text("protocol"), (*better)->text("name"),
                      (*better)->text("protocol"), gigabits((*better)->number("rate").value_or(0))),
          false);
    }
    add_host(*finding, used->text("host"));
  }
  const auto nic_rate = rates_in_use.empty() ? result.assumptions.number("nic") : median(rates_in_use);
  if (finding || !nic_rate) return finding;
  // The best figure, so that one bad link is left to the rule for links.
  double best = 0;
  for (const Measurement& m : run.measurements) {
    const bool over_network =
        m.at.text("path") == "net" || (!m.at.has("path") && m.conventions.operation == Operation::message);
    if (over_network && bytes_of(m) >= 512 << 10) best = std::max(best, throughput(m).value_or(0));
  }
  if (best == 0 || best >= kLeastNicShare * *nic_rate) return std::nullopt;
  return make_finding(run, Confidence::likely,
                      fmt::format("In {}, the best rate anywhere is {}, {} of the NIC's {}.", run.name,
                                  human_rate(best), percent(best / *nic_rate), gigabits(*nic_rate)),
                      false);
}

// Within a node, traffic that no interface counts is in shared memory. Between nodes it could be anywhere,
// and on loopback there is no better path to miss.
bool is_transport_known(const Result& result) {
  bool any_judged = false;
  for (const Run* run : subjects(result)) {
    for (const Object* transport : facts_of(*run, "transport")) {
      if (transport->text("path") == "net" && transport->text("protocol") == "unseen") return false;
      any_judged |= transport->text("path") != "loopback";
    }
  }
  return any_judged;
}

}  // namespace

Diagnosis slow_path(const Result& result) {
  Diagnosis diagnosis{.checked = is_transport_known(result) ? "the transport that MPI took" : ""};
  for (const Run* run : subjects(result)) {
    for (std::optional<Finding> finding : {within_node(*run), between_nodes(result, *run)}) {
      const auto said = [&](const Finding& other) { return other.normal == finding->normal; };
      if (!finding || std::ranges::any_of(diagnosis.findings, said)) continue;
      const auto gain = std::ranges::find_if(
          result.runs, [&](const Run& other) { return other.experiment.text("about") == finding->id; });
      if (gain != result.runs.end())
        finding->advice = best_setting(result, finding->id, gain->experiment.number("bytes").value_or(0));
      if (!finding->advice.empty())
        std::ranges::find(finding->causes, "transport_setting", &Cause::id)->verdict = Verdict::confirmed;
      diagnosis.findings.push_back(*finding);
    }
  }
  return diagnosis;
}

}  // namespace hopscope
