#include "analysis/experiments.hpp"

#include "analysis/rule.hpp"

#include <cmath>

namespace hopscope {
namespace {

std::vector<const Run*> experiments(const Result& result, const std::string& about, std::string_view role) {
  std::vector<const Run*> runs;
  for (const Run& run : result.runs) {
    if (run.experiment.text("about") == about && run.experiment.text("role") == role &&
        !run.measurements.empty())
      runs.push_back(&run);
  }
  return runs;
}

const Run* take_baseline(std::vector<const Run*>& runs) {
  const auto found =
      std::ranges::find_if(runs, [](const Run* run) { return run->experiment.text("change").empty(); });
  if (found == runs.end()) return nullptr;
  const Run* baseline = *found;
  runs.erase(found);
  return baseline;
}

// Whether `a` is smaller than `b` beyond the noise between launches, by the Mann-Whitney test at
// about 1%: with five launches each, at most one of the 25 pairs may be the other way round.
bool clearly_less(const std::vector<double>& a, const std::vector<double>& b) {
  if (a.size() < 4 || b.size() < 4) return false;
  double reversed = 0;
  for (const double x : a)
    reversed += static_cast<double>(std::ranges::count_if(b, [x](double y) { return x >= y; }));
  const auto pairs = static_cast<double>(a.size() * b.size());
  return pairs / 2 - reversed >= 2.3 * std::sqrt(pairs * static_cast<double>(a.size() + b.size() + 1) / 12);
}

// Of "A=1", "A=1 and unset B" or "unset B".
std::string as_order(const std::string& change) {
  return change.starts_with("unset ") ? "U" + change.substr(1) : "Set " + change;
}

// A launch is fast or slow as a whole, so the ratio within each is steadier than either time.
std::vector<double> jumps_in(const Run& run, double explained_ratio) {
  const auto below = launch_times(run, run.experiment.number("below_bytes").value_or(0));
  auto jumps = launch_times(run, run.experiment.number("bytes").value_or(0));
  jumps.resize(std::min(jumps.size(), below.size()));
  for (size_t i = 0; i < jumps.size(); ++i) jumps[i] /= below[i] * explained_ratio;
  return jumps;
}

double bytes_in(const Object& fact) { return fact.number("bytes").value_or(0); }

// A library may never read a variable, or overrule it, so the run itself has to show that it took hold.
bool is_known_to_apply(const Run& trial, const Run& baseline, double bytes) {
  if (trial.params != baseline.params) return true;
  if (trial.experiment.text("cause") == "protocol_switch") return moves_eager_limit(baseline, trial, bytes);
  // Another allocator ignores glibc's settings. Huge pages leave one fault in 512.
  constexpr double kMostFaultsForEachByte = 0.05 / 4096;
  const auto figure = std::ranges::find(trial.measurements, bytes, bytes_of);
  const auto faults = figure->details.number("page_faults_per_message");
  return faults && *faults < std::max(1.0, kMostFaultsForEachByte * bytes);
}

}  // namespace

bool moves_eager_limit(const Run& before, const Run& after, double bytes) {
  const auto old_limits = facts_of(before, "eager_limit");
  const auto new_limits = facts_of(after, "eager_limit");
  if (old_limits.empty() || new_limits.empty()) return false;
  // Launches may differ, so each has to show it.
  return std::ranges::all_of(new_limits, [&](const Object* limit) {
    const auto is_same = [&](const Object* old) { return bytes_in(*old) == bytes_in(*limit); };
    return std::ranges::none_of(old_limits, is_same) &&
           bytes_in(*limit) >= std::min(bytes, limit->number("most_bytes").value_or(bytes));
  });
}

std::vector<double> launch_times(const Run& run, double bytes) {
  const auto found = std::ranges::find(run.measurements, bytes, bytes_of);
  if (found == run.measurements.end()) return {};
  Measurement launch = *found;
  std::vector<double> times_s;
  for (const double value : launch_values(*found)) {
    launch.value = value;
    if (const auto time_s = time_of(launch)) times_s.push_back(*time_s);
  }
  return times_s;
}

std::vector<Trial> trials_of(const Result& result, const SeenStep& step) {
  auto runs = experiments(result, step.id(), "trial");
  const Run* baseline = take_baseline(runs);
  if (baseline == nullptr) return {};
  const double explained_ratio = std::max(1.0, baseline->experiment.number("explained_ratio").value_or(1));
  const double bytes = baseline->experiment.number("bytes").value_or(0);
  const auto before = jumps_in(*baseline, explained_ratio);
  std::vector<Trial> trials;
  for (const Run* run : runs) {
    const auto after = jumps_in(*run, explained_ratio);
    if (before.size() < 4 || after.size() < 4 || median(before) < 1.25) continue;
    const double left = std::log(median(after)) / std::log(median(before));
    const double gain = median(launch_times(*baseline, bytes)) / median(launch_times(*run, bytes));
    // Defeating the cache removes a step by slowing the small size. Any other change must speed up
    // the large one: making everything slow would level any step.
    const bool as_predicted =
        run->experiment.text("cause") == "cache_capacity" ? gain > 1 / 1.25 : gain > 1.15;
    const bool removed = left < 0.45 && clearly_less(after, before) && as_predicted;
    Trial trial{run, Verdict::untested, median(before), median(after),
                is_known_to_apply(*run, *baseline, bytes)};
    if (removed) trial.verdict = Verdict::confirmed;
    if (left > 0.6 && trial.known_to_apply) trial.verdict = Verdict::ruled_out;
    trials.push_back(trial);
  }
  return trials;
}

std::string best_setting(const Result& result, const std::string& about, double bytes) {
  auto runs = experiments(result, about, "gain");
  const Run* baseline = take_baseline(runs);
  std::string advice;
  double best_score = -HUGE_VAL;
  for (const Run* run : baseline != nullptr ? runs : std::vector<const Run*>{}) {
    double score = 0;
    double gain_there = 0;
    Strings wins;
    Strings losses;
    for (const Measurement& m : baseline->measurements) {
      const auto before = launch_times(*baseline, bytes_of(m));
      const auto after = launch_times(*run, bytes_of(m));
      if (before.empty() || after.empty()) continue;
      const double gain = median(before) / median(after);
      const bool wins_here = gain > 1.1 && clearly_less(after, before);
      const bool loses_here = gain < 1 / 1.1 && clearly_less(before, after);
      if (wins_here || loses_here) score += std::log(gain);
      if (wins_here && bytes_of(m) == bytes) gain_there = gain;
      if (wins_here && bytes_of(m) != bytes)
        wins.push_back(fmt::format("{} ({})", human_bytes(bytes_of(m)), times(gain)));
      if (loses_here)
        losses.push_back(fmt::format("{} ({} slower)", human_bytes(bytes_of(m)), times(1 / gain)));
    }
    if (gain_there == 0 || score <= best_score) continue;
    best_score = score;
    advice = fmt::format(
        "{}: measured {} faster at {}{}. {}", as_order(run->experiment.text("change")), times(gain_there),
        human_bytes(bytes), wins.empty() ? "" : ", and faster at " + join_some(wins, 4),
        losses.empty() ? "It loses at none of the sizes tried." : "It loses at " + join(losses) + ".");
  }
  return advice;
}

void apply_experiments(const Result& result, const SeenStep& step, Finding& finding) {
  const auto trial_runs = experiments(result, step.id(), "trial");
  if (trial_runs.empty()) return;
  const Object& design = trial_runs.front()->experiment;
  if (const auto sharp = design.numbers("narrowed_bytes"); sharp.size() == 2) {
    finding.at.set("below_bytes", design.list("narrowed_bytes")[0])
        .set("bytes", design.list("narrowed_bytes")[1]);
    finding.evidence.push_back(fmt::format("In fresh processes, the step lies between {} and {}.",
                                           human_bytes(sharp[0]), human_bytes(sharp[1])));
  }
  const auto trials = trials_of(result, step);
  if (trials.empty())
    finding.evidence.emplace_back(
        "Repeated launches did not show the step clearly, so no cause could be tested.");
  Strings no_effect;
  for (const Trial& trial : trials) {
    const std::string& id = trial.run->experiment.text("cause");
    const std::string& change = trial.run->experiment.text("change");
    auto cause = std::ranges::find(finding.causes, id, &Cause::id);
    if (cause == finding.causes.end())
      cause =
          finding.causes.insert(cause, {id, "Not suspected from the figures; tested with " + change + "."});
    if (cause->verdict != Verdict::confirmed && trial.verdict != Verdict::untested)
      cause->verdict = trial.verdict;
    if (trial.verdict == Verdict::ruled_out) {
      no_effect.push_back(change);
    } else if (trial.verdict == Verdict::untested && !trial.known_to_apply) {
      finding.evidence.push_back(
          fmt::format("Nothing shows that {} took hold, so it tests nothing.", change));
    } else {
      finding.evidence.push_back(
          fmt::format("With {}, the jump goes from {} to {} ({} each, interleaved){}.", change,
                      times(trial.jump_before), times(trial.jump_after),
                      count_of(static_cast<size_t>(trial.run->settings.integer("launches")), "launch"),
                      trial.verdict == Verdict::confirmed ? "" : ", which proves nothing"));
    }
  }
  if (has(step.causes, "protocol_switch") && design.flag("eager_limit_is_fixed"))
    finding.evidence.emplace_back(
        "No known setting moves this MPI's eager limit past the step, so protocol_switch is untested.");
  if (!no_effect.empty()) finding.evidence.push_back(fmt::format("It stays with {}.", join(no_effect, "; ")));
  std::ranges::stable_sort(finding.causes, {}, [](const Cause& cause) {
    return cause.verdict == Verdict::confirmed ? 0 : cause.verdict == Verdict::untested ? 1 : 2;
  });
  if (finding.causes.front().verdict == Verdict::confirmed) finding.confidence = Confidence::confirmed;
  finding.advice = best_setting(result, step.id(), design.number("bytes").value_or(0));
}

}  // namespace hopscope
