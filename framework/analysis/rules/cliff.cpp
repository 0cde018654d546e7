// collective.cliff: time leaps between two rank counts, far beyond any algorithm's growth.
#include "analysis/rule.hpp"
#include "analysis/scaling.hpp"

#include <cmath>

namespace hopscope {
namespace {

// No algorithm is worse than quadratic, and leaving a node or a switch costs up to another tenfold.
bool leaps(const Measurement& from, const Measurement& to) {
  return to.value / from.value > 10 * std::pow(ranks_of(to) / ranks_of(from), 2);
}

// A single slow launch is no cliff.
bool stays_up(const Figures& sweep, size_t index) {
  const Measurement& before = *sweep[index - 1];
  return std::all_of(
      sweep.begin() + static_cast<std::ptrdiff_t>(index), sweep.end(),
      [&](const Measurement* m) { return m->value / before.value > 5 * ranks_of(*m) / ranks_of(before); });
}

std::vector<Cause> causes_between(double low, double high) {
  const double power_of_two = std::exp2(std::floor(std::log2(high)));
  return {
      {"transport_switch",
       fmt::format(
           "The library changes transport at a rank count{}, as MVAPICH2's hybrid of UD and RC does.",
           power_of_two >= low ? fmt::format(", and {} lies between the two", grouped(power_of_two)) : ""),
       "Move the threshold (MV2_HYBRID_ENABLE_THRESHOLD, UCX_TLS=rc or dc): the cliff should move with it.",
       "Pin the transport that scales. Reliable connections cost memory for each peer."},
      {"ranks_per_node", "Nodes start to hold a second rank, which may share a core or the NIC.",
       "Run the smaller rank count with two ranks a node, and print the binding."},
      {"connection_setup",
       "Connections to the root are made on first use. With few iterations that is all that is timed, and "
       "closing them makes jobs slow to end.",
       "Time the first call apart from later ones, and MPI_Finalize too: the gatherv plugin does both."}};
}

}  // namespace

Diagnosis cliff(const Result& result) {
  Diagnosis diagnosis;
  for (const Run* run : timed_subjects(result)) {
    std::vector<std::pair<const Measurement*, const Measurement*>> cliffs;
    for (const Figures& sweep : rank_sweeps(*run)) {
      diagnosis.checked = "rank sweeps for cliffs";
      for (size_t i = 1; i < sweep.size(); ++i) {
        if (leaps(*sweep[i - 1], *sweep[i]) && stays_up(sweep, i))
          cliffs.emplace_back(sweep[i - 1], sweep[i]);
      }
    }
    if (cliffs.empty()) continue;
    const auto ratio = [](const auto& pair) { return pair.second->value / pair.first->value; };
    std::ranges::stable_sort(cliffs, std::greater{}, ratio);
    const auto& [from, to] = cliffs.front();
    Finding finding{
        .id = "collective.cliff",
        .severity = Severity::warning,
        .confidence = Confidence::possible,
        .summary = fmt::format("{} leaps {} between {} and {} ranks, from {} to {}.", sweep_name(*to),
                               times(ratio(cliffs.front())), grouped(ranks_of(*from)), grouped(ranks_of(*to)),
                               human_time(from->value), human_time(to->value)),
        .normal = fmt::format(
            "Even a linear algorithm would take only {} as long, so something else changes there.",
            times(ranks_of(*to) / ranks_of(*from))),
        .causes = causes_between(ranks_of(*from), ranks_of(*to)),
        .at = to->at,
        .run = run->name};
    Strings others;
    for (size_t i = 1; i < cliffs.size(); ++i) {
      others.push_back(fmt::format("{} at {} ranks in {}", times(ratio(cliffs[i])),
                                   grouped(ranks_of(*cliffs[i].second)), sweep_name(*cliffs[i].second)));
    }
    if (!others.empty()) finding.evidence.push_back("Also " + join_some(others, 2) + ".");
    diagnosis.findings.push_back(std::move(finding));
  }
  return diagnosis;
}

}  // namespace hopscope
