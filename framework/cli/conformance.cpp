#include "cli/conformance.hpp"

#include "common/json.hpp"
#include "common/process.hpp"
#include "config/catalog.hpp"
#include "config/params.hpp"
#include "launch/runner.hpp"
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
                                    {"metrics", names_in(metrics_of({}))}}) {
    Strings seen = taken;
    for (const Value& item : manifest.list(list)) {
      const std::string& name = item.object().text("name");
      check_name(name);
      if (has(seen, name)) faults.push_back(fmt::format("'{}' is declared twice, or is built in", name));
      if (list == "params" && has(run_keys(), name))
        faults.push_back(fmt::format("the parameter '{}' has the name of a run key", name));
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

Strings run_faults(const Run& run) {
  if (run.status > Status::skipped) return {fmt::format("{}: {}", name_of(run.status), run.reason)};
  Strings faults;
  for (const Object* fact : facts_of(run, "incomplete")) faults.push_back(fact->text("what"));
  for (const Measurement& m : run.measurements) {
    if (m.at.has("duplicate"))
      add_once(faults, fmt::format("test {} reports points that no coordinate tells apart", m.test));
  }
  if (!facts_of(run, "corruption").empty()) faults.emplace_back("its own verification failed");
  return faults;
}

}  // namespace

bool check_plugin(const Console& console, const Path& library, const Strings& settings, const Site& site,
                  const Catalog& catalog) {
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
  verdict("exports one symbol",
          exports.empty()
              ? Strings{}
              : Strings{"it also exports " + join_some(exports, 3) + "; link with -Wl,--version-script=" +
                        (install_prefix() / "lib/cmake/hopscope/plugin.map").string()});
  const Path beside = Path(library).replace_extension(".json");
  const bool stale = std::filesystem::exists(beside) && trim(read_file(beside, 1 << 20)) != to_json(manifest);
  verdict("has no outdated manifest",
          stale ? Strings{fmt::format("write it again with {} manifest {} {}", worker_path().string(),
                                      shell_word(library.string()), shell_word(beside.string()))}
                : Strings{});
  if (!verdict("declares valid names, help and defaults", declaration_faults(manifest))) return false;

  RunSpec spec = default_run({manifest.text("name"), std::filesystem::absolute(library), manifest});
  Entry given;
  for (const std::string& text : settings) {
    const size_t equals = text.find('=');
    if (equals == std::string::npos) refuse("--set {}: write it as PARAMETER=VALUE", text);
    given.overlay(parse_toml_value(text.substr(0, equals), text.substr(equals + 1), "--set " + text));
  }
  spec.job.params = read_params(given, manifest);
  spec.job.tests = spec.job.params.strings("tests");
  spec.job.deadlines.measuring_s = 120;
  spec.job.rule = {.point_budget_s = 0.002, .min_samples = 3};
  become_supervisor();
  Result result;
  Runner(choose_launcher(site.launcher.empty() ? "local" : "", site, catalog), clock_s() + 1e9, result,
         [](const RunSpec&, size_t) {})
      .run(spec);
  const Run& run = result.runs.front();
  verdict(run.status == Status::skipped
              ? fmt::format("skips with a reason, so its tests were NOT run here ({})", run.reason)
              : fmt::format("runs {} to the end, with {}", count_of(spec.job.tests.size(), "test"),
                            count_of(run.measurements.size(), "figure")),
          run_faults(run));
  Strings left = names_in(manifest.list("tests"));
  std::erase_if(left, [&](const std::string& test) { return has(spec.job.tests, test); });
  if (!left.empty())
    console.paragraph("      ",
                      fmt::format("not run: {}; --set tests={} runs that", join(left), join(left, ",")));
  return passed;
}

}  // namespace hopscope
