#include "config/catalog.hpp"

#include "common/error.hpp"
#include "common/json.hpp"
#include "common/process.hpp"
#include "common/trust.hpp"
#include "result/result.hpp"

#include <csignal>
#include <map>
#include <set>

namespace hopscope {
namespace {

namespace fs = std::filesystem;

// Their names within the folder.
std::set<Path> libraries_in(const Path& folder) {
  std::set<Path> files;
  std::error_code ignored;
  for (const auto& file : fs::directory_iterator(folder, ignored)) {
    if (file.path().extension() == ".so") files.insert(file.path().filename());
  }
  return files;
}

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
  const Captured worker = capture({worker_path().string(), "inspect", library.string()},
                                  {.parent_death_signal = SIGKILL, .with_data = true}, kTimeoutS);
  if (worker.status == 0 && !worker.data.empty()) return parse_json(worker.data).object();
  return {{"unavailable",
           fmt::format("loading {} {}", library.string(),
                       worker.status ? "failed: it " + describe_exit(*worker.status) : "did not finish")}};
}

void Catalog::add_folder(const Path& folder, LoadedMpi& loaded) {
  const std::vector<MpiVariant> all_variants = variants_in(folder);
  std::map<Path, std::vector<MpiVariant>> variants_of;
  for (const MpiVariant& variant : all_variants) {
    for (const Path& file : libraries_in(variant.folder)) variants_of[file].push_back(variant);
  }
  for (const Path& file : libraries_in(folder)) {
    if (!variants_of.contains(file)) plugins_.push_back(read_plugin(folder / file));
  }
  for (const auto& [file, variants] : variants_of) {
    const std::optional<MpiVariant> chosen = loaded.choose(variants);
    Plugin& plugin = plugins_.emplace_back(read_plugin(chosen.value_or(variants.front()).folder / file));
    if (chosen) {
      plugin.mpi = chosen->name;
      mpi_ = chosen;
    } else {
      plugin.misfit = loaded.none_fits(plugin.name, variants);
    }
  }
}

Catalog::Catalog(std::vector<Path> folders, LoadedMpi loaded,
                 const std::function<bool(const std::string&)>& may_load) {
  for (const Path& folder : folders) {
    if (!fs::is_directory(folder)) refuse("the plugin folder {} does not exist", folder.string());
  }
  folders.insert(folders.begin(), install_prefix() / "lib/hopscope/plugins");
  std::set<Path> distinct;
  for (const Path& given : folders) {
    const Path folder = fs::weakly_canonical(fs::absolute(given));
    if (distinct.insert(folder).second) add_folder(folder, loaded);
  }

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
