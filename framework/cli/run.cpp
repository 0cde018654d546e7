#include "cli/commands.hpp"
#include "cli/dry_run.hpp"
#include "common/hostlist.hpp"
#include "common/process.hpp"
#include "common/units.hpp"
#include "investigate/investigate.hpp"

#include <unistd.h>

namespace hopscope {
namespace {

// On a terminal, one line that is rewritten; in a log, a line now and then.
class ProgressLine {
 public:
  explicit ProgressLine(bool silent) : silent_(silent) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (terminal_) std::fputs("\r\033[K", stderr);
  }

  void show(const RunSpec& spec, size_t points) {
    if (silent_ || clock_s() - shown_s_ < (terminal_ ? 0.2 : 15)) return;
    shown_s_ = clock_s();
    const std::string text = printable(fmt::format("[{:.0f} s] {}: {}", shown_s_ - start_s_,
                                                   spec.name.substr(0, 50), count_of(points, "figure")));
    std::fputs((terminal_ ? "\r\033[K" + text : text + "\n").c_str(), stderr);
  }

 private:
  bool silent_;
  bool terminal_ = !silent_ && isatty(STDERR_FILENO) != 0;
  double start_s_ = clock_s();
  double shown_s_ = start_s_;
};

void keep_only(std::vector<RunSpec>& runs, const Strings& wanted) {
  Strings names;
  for (const RunSpec& spec : runs) names.push_back(spec.name);
  for (const std::string& name : wanted) {
    if (!has(names, name)) refuse("--only {}: no such run{}", name, suggest(name, names));
  }
  std::erase_if(runs, [&](const RunSpec& spec) { return !wanted.empty() && !has(wanted, spec.name); });
}

// A shipped description goes by its bare name, so that a mistyped path never runs one unasked.
Path find_description(const Path& given) {
  if (given == "-" || (std::filesystem::exists(given) && !std::filesystem::is_directory(given))) return given;
  const Path shipped = install_prefix() / "share/hopscope/configs";
  Strings names;
  std::error_code ignored;
  for (const auto& file : std::filesystem::directory_iterator(shipped, ignored)) {
    if (file.path().extension() == ".toml" && file.path().stem() != "site")
      names.push_back(file.path().stem().string());
  }
  std::ranges::sort(names);
  if (has(names, given.string())) return shipped / (given.string() + ".toml");
  if (has(names, given.stem().string()))
    refuse("there is no file {}; for the shipped description, type: hopscope run {}", given.string(),
           given.stem().string());
  if (!given.has_extension() && !given.has_parent_path())
    refuse("'{}' is neither a file nor a shipped description{}", given.string(),
           suggest(given.string(), names));
  return given;
}

int run(const Arguments& arguments) {
  const double start_s = clock_s();
  const Path config = find_description(arguments.operands.front());
  const Site site = read_site(arguments.text("site"));
  const Catalog catalog = open_catalog(arguments, site);
  Description description = read_description(config, arguments.all("set"), site, catalog);
  keep_only(description.runs, arguments.all("only"));
  if (arguments.has("budget"))
    description.budget_s =
        std::min(description.budget_s.value_or(1e9), parse_quantity(arguments.text("budget"), "s"));
  const Launcher launcher = choose_launcher(arguments.text("launcher"), site, catalog);
  assign_hosts(description.runs, arguments.has("hosts") ? read_hosts(arguments.text("hosts")) : Strings{},
               launcher);
  failing_severity(arguments);
  const double investigation_s =
      parse_quantity(arguments.has("investigate-budget") ? arguments.text("investigate-budget") : "60s", "s");
  std::vector<Path> inputs{config, site.file};
  for (const RunSpec& spec : description.runs) std::ranges::copy(spec.inputs, std::back_inserter(inputs));
  check_output(arguments, inputs);
  if (arguments.has("dry-run")) {
    print_plan(Console(stdout), description, site, launcher);
    return 0;
  }

  become_supervisor();
  Result result = new_result();
  {
    ProgressLine progress(arguments.has("brief"));
    Runner runner(launcher, start_s + description.budget_s.value_or(1e9), result,
                  [&](const RunSpec& spec, size_t points) { progress.show(spec, points); });
    // Taking turns spreads each run's launches over the whole time, so that their scatter shows the drift.
    if (std::ranges::all_of(description.runs, [](const RunSpec& spec) { return spec.launches > 1; })) {
      runner.run(description.runs);
    } else {
      for (const RunSpec& spec : description.runs) runner.run(spec);
    }
    recheck_misses(description.runs, runner);
    if (arguments.has("investigate") || arguments.has("investigate-budget")) {
      runner.end_by(clock_s() + investigation_s);
      result.notes = investigate(description.runs, runner);
    }
  }
  return conclude(result, arguments, Detail::figures);
}

}  // namespace

Command run_command() {
  return {"run",
          "CONFIG",
          "Measure and explain; CONFIG is a TOML file, or a shipped one such as quick",
          1,
          1,
          {kOutputOption,
           kSiteOption,
           kPluginDirOption,
           {"only", "RUN", "Do just this run", true},
           {"set", "RUN.KEY=VALUE", "Override a run key or a parameter; RUN may be *", true},
           {"hosts", "LIST", "Run on these hosts: n[01-04],gpu1 or @FILE"},
           {"launcher", "KIND", "local, mpiexec or srun"},
           {"budget", "TIME", "End within this time, or the description's own budget if that is less"},
           {"dry-run", nullptr, "Show the node types, runs and commands, and start nothing"},
           {"investigate", nullptr, "Test each suspected cause by experiment"},
           {"investigate-budget", "TIME", "How long that may take (default: 60s)"},
           kFailOnOption,
           kAllOption,
           kBriefOption},
          run};
}

}  // namespace hopscope
