#include "investigate/lab.hpp"

#include "analysis/experiments.hpp"
#include "analysis/rule.hpp"
#include "common/process.hpp"

#include <cmath>

namespace hopscope {
namespace {

// Seven against seven can show a difference at the 1% level even if one launch is an outlier.
constexpr int64_t kLaunches = 7;

// Some MPIs take well over a second to start, and others a twentieth.
double launch_cost_s(const Run& run) {
  double cost_s = 0.1;
  for (const Object* launch : facts_of(run, "conditions"))
    cost_s =
        std::max(cost_s, launch->number("startup_s").value_or(0) + launch->number("shutdown_s").value_or(0));
  return cost_s;
}

}  // namespace

RunSpec as_experiment(const RunSpec& original, const std::string& label, Object design) {
  RunSpec spec = original;
  spec.name = fmt::format("{} [{}]", original.name, label);
  spec.experiment = design.set("of", original.name);
  spec.expectations.clear();
  spec.required = false;
  return spec;
}

Lab::Lab(Runner& runner, RunSpec original, const Measurement& figure, std::string about)
    : runner_(runner),
      original_(std::move(original)),
      narrowed_(original_),
      about_(std::move(about)),
      seconds_per_byte_(time_of(figure).value_or(0) / std::max(bytes_of(figure), 0x1p20)),
      launch_s_(launch_cost_s(*run_named(runner.result(), original_.name))) {
  Job& job = narrowed_.job;
  job.tests = {figure.test};
  job.params.set("tests", job.tests);
  for (const Member& coordinate : figure.at) {
    if (takes(original_, coordinate.name, coordinate.value.str()))
      job.params.set(coordinate.name, List{coordinate.value});
  }
  if (figure.at.has("ranks") && !narrowed_.ranks.empty()) narrowed_.ranks = {figure.at.integer("ranks")};
  if (figure.at.has("host")) narrowed_.hosts = {runner.listed_name(figure.at.text("host"))};
  // It is launches that differ, so time goes into more of them and not into longer ones.
  job.rule.point_budget_s = std::min(job.rule.point_budget_s, 0.03);
  job.rule.min_samples = std::min<int64_t>(job.rule.min_samples, 3);
}

RunSpec Lab::derive(const Change& change, const std::vector<double>& sizes, int64_t launches,
                    const Object& design) const {
  const std::string text = change.text();
  const std::string what = sizes.size() == 1 ? human_bytes(sizes.front()) : text.empty() ? "baseline" : text;
  RunSpec spec = as_experiment(
      narrowed_, fmt::format("{} {}: {}", design.text("role"), runner_.result().runs.size(), what),
      Object{{"about", about_}, {"change", text}, {"cause", change.cause}}.merge(design));
  List whole;
  for (const double bytes : sizes) whole.emplace_back(std::llround(bytes));
  spec.job.params.set("sizes", whole).merge(change.params);
  spec.job.env.merge(change.env);
  spec.launches = launches;
  return spec;
}

bool Lab::has_time_for(const std::vector<double>& sizes, int64_t launches) const {
  double launch_s = launch_s_;
  for (const double bytes : sizes) launch_s += 0.02 + 10 * bytes * seconds_per_byte_;
  return !interrupted() && runner_.remaining_s() > static_cast<double>(launches) * launch_s;
}

bool Lab::compare(const std::vector<Change>& changes, const std::vector<double>& sizes,
                  const Object& design) {
  std::vector<RunSpec> specs{derive({}, sizes, kLaunches, design)};
  for (const Change& change : changes) {
    if (has_time_for(sizes, kLaunches * (std::ssize(specs) + 1)))
      specs.push_back(derive(change, sizes, kLaunches, design));
  }
  if (specs.size() > 1) runner_.run_interleaved(specs);
  return specs.size() == changes.size() + 1;
}

const Run* Lab::launch_once(const Change& change) {
  const double bytes = std::ranges::min(original_.job.params.numbers("sizes"));
  if (!has_time_for({bytes}, 1)) return nullptr;
  runner_.run(derive(change, {bytes}, 1, {{"role", "check"}}));
  return &runner_.result().runs.back();
}

std::optional<double> Lab::time_alone(double bytes) {
  constexpr int64_t kFewLaunches = 3;
  if (!has_time_for({bytes}, kFewLaunches)) return std::nullopt;
  runner_.run(derive({}, {bytes}, kFewLaunches, {{"role", "narrow"}}));
  const auto times_s = launch_times(runner_.result().runs.back(), bytes);
  // The best, since whatever disturbs a launch only slows it.
  return times_s.empty() ? std::nullopt : std::optional(std::ranges::min(times_s));
}

}  // namespace hopscope
