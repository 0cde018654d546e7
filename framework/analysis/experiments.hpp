// Reads what `run --investigate` measured. An experiment is a run whose "experiment" has:
//   about   the step's id, or a finding's
//   role    narrow, check (of a setting), trial (on both sides of a step), or gain (at all sizes)
//   change  what differs from the original run; empty for the baseline
//   cause   the cause that the change should remove
#pragma once

#include "analysis/steps.hpp"

namespace hopscope {

// The time of one message in each launch; empty if the run did not measure that size.
std::vector<double> launch_times(const Run& run, double bytes);

// Whether the eager limit that was measured in `after` is another, and is no less than `bytes`.
bool moves_eager_limit(const Run& before, const Run& after, double bytes);

struct Trial {
  const Run* run;
  Verdict verdict;
  double jump_before;
  double jump_after;
  bool known_to_apply;  // without that, a step that stays rules nothing out
};

std::vector<Trial> trials_of(const Result& result, const SeenStep& step);

// The setting that gained most, with its gain at `bytes` and any sizes where it loses; or empty.
std::string best_setting(const Result& result, const std::string& about, double bytes);

// Adds what the experiments on a step showed to its finding.
void apply_experiments(const Result& result, const SeenStep& step, Finding& finding);

}  // namespace hopscope
