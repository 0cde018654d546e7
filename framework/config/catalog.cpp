#include "config/catalog.hpp"

#include "common/error.hpp"
#include "common/json.hpp"
#include "common/process.hpp"
#include "common/trust.hpp"
#include "result/result.hpp"

#include <csignal>
#include <set>

namespace hopscope {
namespace {

namespace fs = std::filesystem;

Plugin read_plugin(const Path& library) {
  Plugin plugin{library.stem().string(), library};
  const Path manifest = Path(library).replace_extension(".json");
  try {
    check_trusted(library);
    if (!fs::exists(manifest)) return plugin;
    check_trusted(manifest);
    plugin.manifest = parse_json(read_file(manifest, 1 << 20)).object();
    if (plugin.manifest.text("schema") != "hopscope.manifest/1") refuse("it is no manifest of version 1");
    plugin.name = plugin.manifest.text("name");
  } catch (const InputError& error) {
    plugin.problem = contains(error.what(), library.parent_path().string())
                         ? error.what()
                         : manifest.string() + ": " + error.what();
  }
  return plugin;
}

}  // namespace

Strings names_in(const List& declarations) {
  Strings names;
  for (const Value& declaration : declarations) names.push_back(declaration.object().text("name"));
  return names;
}

List metrics_of(const Object& manifest) {
  List metrics;
  for (const char* name : {"latency", "bandwidth", "rate"}) {
    const Measurement like = make_measurement("", name, 0, {}, {});
    metrics.emplace_back(Object{{"name", name},
                                {"unit", like.unit},
                                {"higher_is_better", like.higher_is_better},
                                {"per_second", like.higher_is_better}});
  }
  std::ranges::copy(manifest.list("metrics"), std::back_inserter(metrics));
  return metrics;
}

const Object& declaration_named(const List& declarations, std::string_view name) {
  static const Object none;
  const auto found =
      std::ranges::find(declarations, name, [](const Value& item) { return item.object().text("name"); });
  return found != declarations.end() ? found->object() : none;
}

Path worker_path() { return install_prefix() / "libexec/hopscope/hopscope-worker"; }

Object inspect_plugin(const Path& library) {
  constexpr double kTimeoutS = 20;  // a GPU driver without persistence mode takes seconds to start
  become_supervisor();
  Process worker({worker_path().string(), "inspect", library.string()},
                 {.parent_death_signal = SIGKILL, .data_on_stdout = false});
  std::string answer;
  const double deadline_s = clock_s() + kTimeoutS;
  while (!worker.status() && clock_s() < deadline_s && !interrupted()) {
    wait_for_news({&worker.data, &worker.messages}, deadline_s - clock_s());
    answer += worker.data.read();
    worker.messages.read();
  }
  answer += worker.data.read();
  const auto status = worker.status();
  kill_descendants();
  if (status == 0 && !answer.empty()) return parse_json(answer).object();
  return {{"unavailable", fmt::format("loading {} {}", library.string(),
                                      status ? "failed: it " + describe_exit(*status) : "did not finish")}};
}

Catalog::Catalog(std::vector<Path> folders, const std::function<bool(const std::string&)>& may_load) {
  for (const Path& folder : folders) {
    if (!fs::is_directory(folder)) refuse("the plugin folder {} does not exist", folder.string());
  }
  folders.push_back(install_prefix() / "lib/hopscope/plugins");
  std::set<Path> libraries;
  for (const Path& folder : folders) {
    std::error_code ignored;
    for (const auto& file : fs::directory_iterator(fs::weakly_canonical(fs::absolute(folder)), ignored)) {
      if (file.path().extension() == ".so") libraries.insert(file.path());
    }
  }
  for (const Path& library : libraries) plugins_.push_back(read_plugin(library));

  for (Plugin& plugin : plugins_) {
    if (!plugin.manifest.empty() || !plugin.problem.empty()) continue;
    if (!may_load(plugin.name)) {
      plugin.problem = plugin.library.string() +
                       " has no manifest beside it, and this node's type does not allow loading it";
      continue;
    }
    const Object answer = inspect_plugin(plugin.library);
    plugin.manifest = answer.object("manifest");
    if (plugin.manifest.empty()) plugin.problem = answer.text("unavailable");
    if (!plugin.manifest.empty()) plugin.name = plugin.manifest.text("name");
  }
  // Libraries that plugins bring with them.
  std::erase_if(plugins_, [](const Plugin& plugin) {
    return plugin.name.starts_with("lib") && contains(plugin.problem, "does not export");
  });
  for (Plugin& plugin : plugins_) {
    for (const Plugin& other : plugins_) {
      if (&other == &plugin || other.name != plugin.name || other.manifest.empty() || plugin.manifest.empty())
        continue;
      plugin.problem = fmt::format("two plugins are named '{}': {} and {}; remove one", plugin.name,
                                   plugin.library.string(), other.library.string());
    }
  }
  std::ranges::stable_sort(plugins_, {}, &Plugin::name);
}

Plugin Catalog::find(const std::string& name) const {
  Strings names;
  const Plugin* unusable = nullptr;
  for (const Plugin& plugin : plugins_) {
    if (plugin.name == name && plugin.problem.empty()) return plugin;
    if (plugin.name == name) unusable = &plugin;
    add_once(names, plugin.name);
  }
  if (unusable != nullptr) throw InputError(unusable->problem);
  if (is_built_in_plugin(name)) return {name, {}, {{"name", name}, {"tests", List{Object{{"name", "any"}}}}}};
  refuse("no plugin '{}' is installed{}", name, suggest(name, names));
}

}  // namespace hopscope
