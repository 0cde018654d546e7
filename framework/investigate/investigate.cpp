#include "investigate/investigate.hpp"

#include "analysis/experiments.hpp"
#include "analysis/rule.hpp"
#include "common/process.hpp"
#include "investigate/eager_settings.hpp"
#include "investigate/lab.hpp"

#include <cmath>
#include <map>

namespace hopscope {
namespace {

constexpr double kNarrowRatio = 1.05;

struct Bracket {
  double below;
  double above;
};

class Investigation {
 public:
  Investigation(const std::vector<RunSpec>& specs, Runner& runner) : runner_(runner) {
    for (const RunSpec& spec : specs) {
      if (!spec.job.params.list("sizes").empty() && spec.job.network_model.empty())
        specs_.emplace(spec.name, spec);
    }
  }

  Strings run() {
    for (const auto& [name, spec] : std::map(specs_)) {
      if (const Run* run = find_run(name); run == nullptr || run->measurements.empty() || shares_cores(*run))
        continue;
      test_transport(spec);
      add_variants(spec);
    }
    // New runs move the result's figures, so each step is looked up afresh.
    Strings done;
    while (!interrupted()) {
      const StepSurvey survey = survey_steps(runner_.result());
      const auto next = std::ranges::find_if(survey.steps, [&](const SeenStep& step) {
        return specs_.contains(step.run->name) && !has(done, step.id());
      });
      if (next == survey.steps.end()) break;
      done.push_back(next->id());
      const Run run = *next->run;
      const Measurement below = *next->below;
      const Measurement above = *next->above;
      SeenStep step = *next;
      std::tie(step.run, step.below, step.above) = std::tuple(&run, &below, &above);
      test_step(step);
    }
    return left_;
  }

 private:
  [[nodiscard]] const Run* find_run(const std::string& name) const {
    return run_named(runner_.result(), name);
  }

  void add_variant(const RunSpec& spec, const std::string& label, const Object& params) {
    if (runner_.remaining_s() < 2 * find_run(spec.name)->duration_s / static_cast<double>(spec.launches)) {
      return left_.push_back(
          fmt::format("The investigation had no time to try {} with {}", spec.name, label));
    }
    RunSpec variant = as_experiment(spec, label, {{"role", "variant"}});
    variant.job.params.merge(params);
    variant.job.tests = variant.job.params.strings("tests");
    variant.launches = 1;
    runner_.run(variant);
    specs_.emplace(variant.name, variant);
  }

  // Benchmarks reuse their buffers, which hides what applications suffer; and a bandwidth cannot be
  // judged without its yardsticks.
  void add_variants(const RunSpec& spec) {
    const Strings& tests = spec.job.tests;
    const std::vector<double> sizes = spec.job.params.numbers("sizes");
    if (takes(spec, "buffers", "fresh") && !has(spec.job.params.strings("buffers"), "fresh") &&
        sizes.size() >= 3) {
      add_variant(spec, "fresh buffers", {{"buffers", Strings{"fresh"}}, {"tests", Strings{tests.front()}}});
    }
    Strings yardsticks;
    for (const char* test : {"copy_bound", "window_copy"}) {
      if (has(names_in(spec.plugin.manifest.list("tests")), test) && !has(tests, test))
        yardsticks.emplace_back(test);
    }
    if (!yardsticks.empty() && !sizes.empty() && std::ranges::max(sizes) >= 0x1p20 &&
        spec.job.params.strings("buffers") != Strings{"fresh"}) {
      add_variant(spec, "yardsticks",
                  {{"tests", yardsticks}, {"sizes", List{std::llround(std::ranges::max(sizes))}}});
    }
  }

  void test_transport(const RunSpec& spec) {
    const auto findings = slow_path(runner_.result()).findings;
    const Run run = *find_run(spec.name);
    const Change change = free_transports(run);
    if (std::ranges::count(findings, spec.name, &Finding::run) == 0 || change.env.empty()) return;
    Lab lab(runner_, spec, run.measurements.front(), findings.front().id);
    std::vector<double> sizes = spec.job.params.numbers("sizes");
    std::erase(sizes, 0);
    if (sizes.size() > 2) sizes = {sizes.front(), sizes[sizes.size() / 2], sizes.back()};
    if (sizes.empty()) return;
    if (!lab.compare({change}, sizes, {{"role", "gain"}, {"bytes", sizes.front()}}))
      left_.emplace_back("The investigation had no time to test the transport");
  }

  // Bisects. `power` is how time grows with size along the curve. Nothing if the step does not show
  // in fresh processes, or turns out to be a slope.
  static std::optional<Bracket> narrow(Lab& lab, Bracket& wide, double power) {
    const auto level = [&](double bytes) {
      const auto time_s = lab.time_alone(bytes);
      return time_s ? std::log(*time_s) - power * std::log(bytes) : NAN;
    };
    const double least_jump = std::log(1.3);
    double low = level(wide.below);
    double high = level(wide.above);
    // Earlier sizes had grown the heap, so a fresh process may have its step a size sooner.
    if (!(high - low > least_jump)) {
      const double lower = level(std::round(wide.below / 2));
      if (!(low - lower > least_jump)) return std::nullopt;
      wide = {std::round(wide.below / 2), wide.above};
      low = lower;
    }
    Bracket bracket = wide;
    const double threshold = (low + high) / 2;
    while (bracket.above > kNarrowRatio * bracket.below && bracket.above - bracket.below > 1) {
      const double middle = std::round(std::sqrt(bracket.below * bracket.above));
      const double there = level(middle);
      if (std::isnan(there)) return std::nullopt;
      (there < threshold ? bracket.below : bracket.above) = middle;
      (there < threshold ? low : high) = there;
    }
    return high - low > 0.7 * least_jump ? std::optional(bracket) : std::nullopt;
  }

  // The first that is seen to move the eager limit past the step; empty if none does, and nothing if time
  // ran out. If the plugin does not measure that limit, the likeliest.
  static std::optional<Object> find_eager_setting(Lab& lab, const SeenStep& step) {
    const double bytes = bytes_of(*step.above);
    const std::vector<Object> settings = eager_settings(*step.run, 4 * bytes);
    if (!settings.empty() && facts_of(*step.run, "eager_limit").empty()) return settings.front();
    for (const Object& setting : settings) {
      const Run* check = lab.launch_once({"protocol_switch", setting});
      if (check == nullptr) return std::nullopt;
      if (moves_eager_limit(*step.run, *check, bytes)) return setting;
    }
    return Object{};
  }

  void test_step(const SeenStep& step) {
    const RunSpec& spec = specs_.at(step.run->name);
    Lab lab(runner_, spec, *step.above, step.id());
    Bracket wide{bytes_of(*step.below), bytes_of(*step.above)};
    const double power = std::clamp(
        std::log(step.expected_s / *time_of(*step.below)) / std::log(wide.above / wide.below), 0.0, 1.0);
    const std::optional<Object> eager_setting = find_eager_setting(lab, step);
    const auto changes = changes_for(step, spec, runner_.result(), eager_setting.value_or(Object{}));
    const std::string subject = fmt::format("the step at {} in {}", human_bytes(wide.above), spec.name);
    Object design{{"role", "trial"}};
    if (eager_setting && eager_setting->empty()) design.set("eager_limit_is_fixed", true);
    // The cause matters more than the exact size, so narrowing gets only time that it does not need.
    const auto sharp =
        lab.has_time_for({wide.below, wide.above}, 30) ? narrow(lab, wide, power) : std::nullopt;
    if (sharp) design.set("narrowed_bytes", List{std::llround(sharp->below), std::llround(sharp->above)});
    design.set("below_bytes", wide.below)
        .set("bytes", wide.above)
        .set("explained_ratio", std::pow(wide.above / wide.below, power));
    if (!lab.compare(changes, {wide.below, wide.above}, design))
      left_.push_back("The investigation had no time to test every cause of " + subject);

    std::vector<Change> settings;
    for (const Trial& trial : trials_of(runner_.result(), step)) {
      const auto change = std::ranges::find(changes, trial.run->experiment.text("change"), &Change::text);
      if (trial.verdict == Verdict::confirmed && change->params.empty() && settings.empty())
        settings = variations_of(*change, step);
    }
    if (settings.empty()) return;
    // A setting cannot matter far below the step. If time is short, the largest sizes go.
    std::vector<double> sizes = spec.job.params.numbers("sizes");
    std::erase_if(sizes, [&](double bytes) { return bytes < wide.below / 4; });
    std::ranges::sort(sizes);
    while (sizes.back() > wide.above && !lab.has_time_for(sizes, 14)) sizes.pop_back();
    if (!lab.compare(settings, sizes, {{"role", "gain"}}))
      left_.push_back("The investigation had no time to measure every setting for " + subject);
  }

  Runner& runner_;
  std::map<std::string, RunSpec> specs_;
  Strings left_;
};

}  // namespace

Strings investigate(const std::vector<RunSpec>& specs, Runner& runner) {
  Strings left = Investigation(specs, runner).run();
  if (!left.empty()) left.back() += "; --investigate-budget gives it more";
  return left;
}

}  // namespace hopscope
