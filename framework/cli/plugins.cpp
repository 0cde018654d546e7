#include "cli/commands.hpp"
#include "cli/conformance.hpp"
#include "config/params.hpp"
#include "protocol/job.hpp"
#include "protocol/node_type.hpp"

namespace hopscope {
namespace {

// A plugin that this node's type leaves out is not loaded, even to ask it.
std::string state_of(const Plugin& plugin, const NodeType& node) {
  if (!plugin.problem.empty()) return "unusable: " + plugin.problem;
  if (!node.problem.empty()) return "disabled: " + node.problem;
  if (!node.enables(plugin.name)) return "disabled: " + node.refusal(plugin.name);
  if (!plugin.misfit.empty()) return "cannot run here: " + plugin.misfit;
  const Object answer = inspect_plugin(plugin.library);
  if (answer.has("manifest") && answer.object("manifest") != plugin.manifest)
    return "unusable: " + outdated_manifest(plugin.library.string());
  try {
    read_params({}, plugin.manifest);
  } catch (const InputError& error) {
    return std::string("unusable: ") + error.what();
  }
  const std::string& reason = answer.text("unavailable");
  if (!reason.empty()) return "cannot run here: " + reason;
  return plugin.mpi.empty() ? "ready" : "ready, for " + plugin.mpi;
}

std::string allowed_values(const Object& param) {
  Strings parts;
  if (param.text("type") != "text" || param.list("choices").empty()) parts.push_back(param.text("type"));
  if (!param.text("min").empty()) parts.back() += " from " + param.text("min");
  if (!param.text("max").empty()) parts.back() += " up to " + param.text("max");
  for (const std::string& choice : param.strings("choices")) parts.push_back(choice);
  return (param.flag("list") ? "one or more of: " : "") + join(parts);
}

void print_details(const Console& console, const Plugin& plugin, const NodeType& node) {
  const Object& manifest = plugin.manifest;
  console.line(fmt::format("{} {}: {}", plugin.name, manifest.text("version"), manifest.text("description")),
               Style::bold);
  console.table({{"state", state_of(plugin, node)},
                 {"file", plugin.library.string()},
                 {"runs as", !manifest.flag("mpi")       ? "one process on each host"
                             : manifest.flag("per_node") ? "an MPI job on each host"
                                                         : "one MPI job across the hosts"}},
                0, 2);
  console.line("Tests", Style::bold);
  std::vector<Strings> tests;
  for (const Value& item : manifest.list("tests")) {
    const Object& test = item.object();
    tests.push_back(
        {test.text("name"), test.text("help") + (test.flag("on_request") ? " (on request)" : "")});
  }
  console.table(tests, 0, 2);
  if (!manifest.list("params").empty()) console.line("Parameters", Style::bold);
  for (const Value& item : manifest.list("params")) {
    const Object& param = item.object();
    console.paragraph(fmt::format("  {} = {}", param.text("name"), param.text("default")), "");
    console.paragraph("      ", fmt::format("{} ({})", param.text("help"), allowed_values(param)));
  }
  if (!manifest.list("metrics").empty()) console.line("Metrics of its own", Style::bold);
  std::vector<Strings> metrics;
  for (const Value& item : manifest.list("metrics")) {
    const Object& metric = item.object();
    metrics.push_back({metric.text("name"), metric.text("unit"),
                       metric.flag("higher_is_better") ? "higher is better" : "lower is better"});
  }
  console.table(metrics, 0, 3);
}

int plugins(const Arguments& arguments) {
  const Console console(stdout);
  const Site site = read_site(arguments.text("site"));
  const Catalog catalog = open_catalog(arguments, site);
  if (arguments.has("check"))
    return check_plugin(console, arguments.text("check"), arguments.all("set"), site, catalog) ? 0 : 1;
  if (arguments.has("set")) refuse("--set goes with --check");
  const NodeType node = node_type_of(identify_host(), site.node_types);
  if (!arguments.operands.empty()) {
    const Plugin plugin = catalog.find(arguments.operands.front());
    if (plugin.library.empty()) refuse("this install did not build {}", plugin.name);
    print_details(console, plugin, node);
    return 0;
  }
  std::vector<Strings> rows{{"plugin", "version", "state"}};
  for (const Plugin& plugin : catalog.all()) {
    rows.push_back({plugin.name, plugin.manifest.text("version"), state_of(plugin, node)});
    if (!plugin.manifest.empty())
      rows.push_back({"", "", fmt::format("tests: {}", join(names_in(plugin.manifest.list("tests"))))});
  }
  console.table(rows, 1, 3);
  console.line("hopscope plugins NAME shows a plugin's tests and parameters.", Style::dim);
  return 0;
}

}  // namespace

Command plugins_command() {
  return {"plugins",
          "[NAME]",
          "List the plugins and whether they can run here, or describe one",
          0,
          1,
          {kSiteOption,
           kPluginDirOption,
           {"check", "FILE", "Test that a plugin keeps the interface; exits with 1 if not"},
           {"set", "PARAMETER=VALUE", "Set a parameter for that check", true}},
          plugins};
}

}  // namespace hopscope
