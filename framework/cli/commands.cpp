#include "cli/commands.hpp"

#include "protocol/node_type.hpp"
#include "result/store.hpp"

#include <deque>

namespace hopscope {

Catalog open_catalog(const Arguments& arguments, const Site& site) {
  std::vector<Path> folders = site.plugin_dirs;
  for (const std::string& folder : arguments.all("plugin-dir")) folders.emplace_back(folder);
  return {folders, LoadedMpi(site.launcher_command), [&](const std::string& stem) {
            const NodeType node = node_type_of(identify_host(), site.node_types);
            return node.problem.empty() && node.enables(stem);
          }};
}

void check_output(const Arguments& arguments, const std::vector<Path>& inputs) {
  if (!arguments.has("output")) return;
  const Path output = arguments.text("output");
  const std::string extension = lower(output.extension().string());
  if (has({".html", ".htm", ".csv", ".pdf"}, extension)) {
    refuse("-o writes the result as JSON; give -o result.json, and then: hopscope report result.json -o {}",
           shell_word(Path(output).replace_extension(extension == ".csv" ? ".csv" : ".html").string()));
  }
  check_writable(output, inputs);
}

Result& keep_until_exit(Result result) {
  static auto& kept = *new std::deque<Result>;
  return kept.emplace_back(std::move(result));
}

Severity failing_severity(const Arguments& arguments) {
  const std::string name = arguments.has("fail-on") ? arguments.text("fail-on") : "critical";
  if (name != "warning" && name != "critical") refuse("--fail-on takes warning or critical, not '{}'", name);
  return name == "warning" ? Severity::warning : Severity::critical;
}

int conclude(Result& result, const Arguments& arguments, Detail detail) {
  analyse(result);
  Judgement judgement = judge(result, failing_severity(arguments));
  // The file comes first, since a closed pipe ends the printing; and a full disk must not cost the
  // figures on the screen too.
  try {
    if (arguments.has("output"))
      write_file(arguments.text("output"), [&](std::ostream& out) { write_result(out, result); });
  } catch (const std::runtime_error& error) {
    Console(stderr).line(std::string("hopscope: ") + error.what());
    if (judgement.outcome == Outcome::healthy) judgement = {Outcome::no_verdict, {error.what()}, {}};
  }
  const Console console(stdout);
  if (arguments.has("brief")) {
    console.line(verdict_line(result, judgement));
  } else {
    print_result(console, result, judgement, arguments.has("all") ? Detail::all : detail);
  }
  return static_cast<int>(judgement.outcome);
}

}  // namespace hopscope
