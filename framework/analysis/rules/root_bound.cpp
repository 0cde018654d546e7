// collective.root_bound: the root's time grows with the rank count, or dwarfs the mean over ranks.
#include "analysis/rule.hpp"
#include "analysis/scaling.hpp"

namespace hopscope {
namespace {

// Receiving a message costs the root at least this. A tree costs it a few dozen in all.
constexpr double kMessageS = 0.1e-6;
constexpr double kLeastRanks = 64;

// The root's link must carry every block, so with large ones any algorithm is linear. So is an
// operation in which all ranks get everything.
bool could_scale(const Measurement& m) { return bytes_of(m) <= 64 && !lower(m.test).starts_with("all"); }

bool pays_for_each_rank(const Measurement& m) {
  return ranks_of(m) >= kLeastRanks && m.value >= kMessageS * ranks_of(m);
}

// Another collective that does as much in less time.
const Measurement* faster_than(const Run& run, const Measurement& slow, bool same_point) {
  const Measurement* best = nullptr;
  for (const Measurement* m : collective_times(run)) {
    const bool comparable = same_point ? m->at == slow.at && m->details.flag("drop_in")
                                       : ranks_of(*m) >= ranks_of(slow) && bytes_of(*m) >= bytes_of(slow) &&
                                             !m->details.flag("drop_in");
    if (comparable && m->test != slow.test && m->value < slow.value / 2 &&
        (best == nullptr || m->value < best->value))
      best = m;
  }
  return best;
}

}  // namespace

Diagnosis root_bound(const Result& result) {
  Diagnosis diagnosis;
  for (const Run* run : timed_subjects(result)) {
    const Measurement* worst = nullptr;
    std::string summary;
    const auto consider = [&](const Measurement* m, std::string text) {
      if (worst != nullptr &&
          std::pair(ranks_of(*m), -bytes_of(*m)) <= std::pair(ranks_of(*worst), -bytes_of(*worst)))
        return;
      worst = m;
      summary = std::move(text);
    };
    for (const Figures& sweep : rank_sweeps(*run)) {
      const Measurement& first = *sweep.front();
      const Measurement& last = *sweep.back();
      if (!could_scale(last) || last.details.flag("drop_in") || !pays_for_each_rank(last) ||
          ranks_of(last) < 2 * ranks_of(first) || growth_of(sweep) < 0.7)
        continue;
      consider(&last, fmt::format("{} grows {} with the rank count, from {} at {} ranks to {} at {}.",
                                  sweep_name(last), growth_of(sweep) > 1.3 ? "at least linearly" : "linearly",
                                  human_time(first.value), grouped(ranks_of(first)), human_time(last.value),
                                  grouped(ranks_of(last))));
    }
    for (const Measurement* m : collective_times(*run)) {
      diagnosis.checked = "collectives for a root that limits them";
      const double mean_s = m->details.number("mean_over_ranks_s").value_or(m->value);
      // Leaves of a tree return at once too, so the ratio alone must be far beyond a tree's depth.
      const bool dwarfs = mean_s > 0 && (ranks_of(*m) > 0 ? pays_for_each_rank(*m) && m->value > 10 * mean_s
                                                          : m->value > 100 * mean_s);
      if (could_scale(*m) && !m->details.flag("drop_in") && dwarfs)
        consider(m, fmt::format("{} takes {} at its slowest rank, the root.", sweep_name(*m),
                                human_time(m->value)));
    }
    if (worst == nullptr) continue;

    Finding finding{
        .id = "collective.root_bound",
        .severity = Severity::warning,
        .summary = summary,
        .normal =
            "With small blocks a tree takes log2(ranks) steps: tens of microseconds at thousands of ranks.",
        .causes = {{"linear_algorithm",
                    "Every rank sends straight to the root, which takes them one by one. Libraries do that "
                    "for Gatherv and Scatterv, where only the root knows the counts.",
                    "hopscope run gatherv-scaling times the root, beside algorithms that scale.",
                    "Gather through a tree (hopscope/gatherv.hpp), or pad the blocks and call MPI_Gather. "
                    "Both copy more, so they lose with large blocks."}},
        .at = worst->at,
        .run = run->name};
    if (const auto mean_s = worst->details.number("mean_over_ranks_s"); mean_s > 0 && is_plausible(*mean_s)) {
      finding.evidence.push_back(
          fmt::format("The mean over ranks, which OSU prints, is {}: it hides the root's time, {} as long.",
                      human_time(*mean_s), times(worst->value / *mean_s)));
    } else if (worst->conventions.ranks != Ranks::slowest && worst->conventions.ranks != Ranks::root) {
      finding.evidence.emplace_back(
          "If these are means over ranks, as OSU prints without -f, the root takes far longer still: the "
          "other ranks only send and return.");
    }
    if (const Measurement* other = faster_than(*run, *worst, false)) {
      finding.evidence.push_back(fmt::format("{} takes {} at {} ranks, so the network is not the limit.",
                                             other->test, human_time(other->value),
                                             grouped(ranks_of(*other))));
    }
    if (const Measurement* better = faster_than(*run, *worst, true)) {
      finding.advice = fmt::format("{} does the same in {}, {} faster.", better->test,
                                   human_time(better->value), times(worst->value / better->value));
    }
    diagnosis.findings.push_back(std::move(finding));
  }
  return diagnosis;
}

}  // namespace hopscope
