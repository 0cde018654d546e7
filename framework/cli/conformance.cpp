#include "cli/conformance.hpp"

#include "common/json.hpp"
#include "common/process.hpp"
#include "config/params.hpp"
#include "launch/runner.hpp"
#include "result/groups.hpp"
#include "result/names.hpp"

namespace hopscope {
namespace {

Strings declaration_faults(const Object& manifest) {
  Strings faults;
  const auto check_name = [&](const std::string& name) {
    if (name.empty() ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
      faults.push_back(fmt::format("the name '{}' is not made of lower-case letters, digits and _", name));
    }
  };
  check_name(manifest.text("name"));
  if (manifest.text("version").empty() || manifest.text("description").empty())
    faults.emplace_back("it lacks a version or a description");
  for (const auto& [list, taken] : {std::pair<std::string, Strings>{"tests", {}},
                                    {"params", {"tests"}},
                                    {"metrics", {"latency", "bandwidth", "rate"}}}) {
    Strings seen = taken;
    for (const Value& item : manifest.list(list)) {
      const std::string& name = item.object().text("name");
      check_name(name);
      if (has(seen, name)) faults.push_back(fmt::format("'{}' is declared twice, or is built in", name));
      if (list != "metrics" && item.object().text("help").empty())
        faults.push_back(fmt::format("'{}' has no help", name));
      seen.push_back(name);
    }
  }
  try {
    read_params({}, manifest);
  } catch (const InputError& error) {
    faults.emplace_back(error.what());
  }
  return faults;
}

Strings run_faults(const Run& run, const Strings& tests) {
  if (run.status > Status::skipped) return {fmt::format("{}: {}", name_of(run.status), run.reason)};
  Strings faults;
  for (const std::string& test : run.status == Status::ok ? tests : Strings{}) {
    const bool skipped = std::ranges::any_of(facts_of(run, "skipped_test"),
                                             [&](const Object* fact) { return fact->text("test") == test; });
    if (!skipped && std::ranges::count(run.measurements, test, &Measurement::test) == 0)
      faults.push_back(fmt::format("test {} reported nothing and did not skip", test));
  }
  for (const Figures& same : group_by(figures_of(run), {})) {
    if (same.size() > 1)
      add_once(faults,
               fmt::format("test {} reports points that no coordinate tells apart", same.front()->test));
  }
  if (!facts_of(run, "corruption").empty()) faults.emplace_back("its own verification failed");
  return faults;
}

}  // namespace

bool check_plugin(const Console& console, const Path& library, const Site& site) {
  if (!std::filesystem::is_regular_file(library)) refuse("{} is no file", library.string());
  bool passed = true;
  const auto verdict = [&](std::string_view what, const Strings& faults) {
    console.paragraph(faults.empty() ? "ok    " : "FAIL  ",
                      faults.empty() ? std::string(what) : fmt::format("{}: {}", what, join(faults, "; ")),
                      faults.empty() ? Style::green : Style::red);
    passed &= faults.empty();
    return faults.empty();
  };
  const Object answer = inspect_plugin(std::filesystem::absolute(library));
  const Object& manifest = answer.object("manifest");
  if (!verdict("loads, with version 1 of the interface",
               manifest.empty() ? Strings{answer.text("unavailable")} : Strings{}))
    return false;
  Strings exports = answer.strings("exports");
  std::erase(exports, "hopscope_plugin");
  verdict("exports one symbol", exports.empty() ? Strings{}
                                                : Strings{"it also exports " + join_some(exports, 3) +
                                                          "; link with the SDK's plugin.map"});
  const Path beside = Path(library).replace_extension(".json");
  const bool stale = std::filesystem::exists(beside) && trim(read_file(beside, 1 << 20)) != to_json(manifest);
  verdict("has no outdated manifest",
          stale ? Strings{beside.string() + " differs from the plugin's declaration"} : Strings{});
  if (!verdict("declares valid names, help and defaults", declaration_faults(manifest))) return false;

  RunSpec spec = default_run({manifest.text("name"), std::filesystem::absolute(library), manifest});
  spec.job.tests = names_in(manifest.list("tests"));
  spec.job.params.set("tests", spec.job.tests);
  spec.job.rule = {.point_budget_s = 0.002, .min_samples = 3};
  become_supervisor();
  Result result;
  Runner(choose_launcher(site.launcher.empty() ? "local" : "", site), clock_s() + 1e9, result,
         [](const RunSpec&, size_t) {})
      .run(spec);
  const Run& run = result.runs.front();
  verdict(run.status == Status::skipped
              ? fmt::format("skips with a reason, so its tests were NOT run here ({})", run.reason)
              : fmt::format("runs {} to the end, with {}", count_of(spec.job.tests.size(), "test"),
                            count_of(run.measurements.size(), "figure")),
          run_faults(run, spec.job.tests));
  return passed;
}

}  // namespace hopscope
