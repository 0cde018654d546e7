#include "worker/library.hpp"

#include "common/error.hpp"
#include "common/files.hpp"
#include "common/trust.hpp"
#include "worker/abi_read.hpp"

#include <boost/dll/shared_library.hpp>

#include <array>
#include <cstddef>

namespace hopscope {
namespace {

const hs_plugin* find_table(const std::string& path) {
  // Never unloaded: MPI and CUDA leave threads and exit handlers in their libraries. The symbols are
  // global because Open MPI's components look libmpi up that way.
  static auto& library = *new boost::dll::shared_library;
  try {
    library.load(path, boost::dll::load_mode::rtld_now | boost::dll::load_mode::rtld_global);
  } catch (const std::exception& error) {
    const std::string what = error.what();
    // Boost puts dlerror()'s text in brackets: "... (dlerror system message: TEXT): ...".
    const size_t start = what.find(": ", what.find("(dlerror"));
    const std::string reason =
        start == std::string::npos ? what : what.substr(start + 2, what.rfind(')') - start - 2);
    const std::string file = reason.substr(0, reason.find(':'));
    if (contains(reason, "cannot open shared object") && file != path)
      refuse("{} needs the library {}, which is not on this node", path, file);
    refuse("{} cannot be loaded: {}", path, reason);
  }
  if (!library.has("hopscope_plugin"))
    refuse("{} is no hopscope plugin: it does not export hopscope_plugin", path);
  const hs_plugin* table = library.get<const hs_plugin*()>("hopscope_plugin")();
  if (table == nullptr) refuse("{}: hopscope_plugin() returned NULL", path);
  return table;
}

Object describe(const hs_param& param) {
  constexpr std::array kTypes{"integer", "real", "bool", "text", "size", "duration"};
  if (param.type >= kTypes.size())
    refuse("parameter '{}' has the unknown type {}", Value(param.name).str(), param.type);
  return {{"name", param.name},
          {"type", kTypes.at(param.type)},
          {"list", param.is_list != 0},
          {"default", param.default_value},
          {"min", param.min},
          {"max", param.max},
          {"choices", split(Value(param.choices).str(), ",")},
          {"help", param.help}};
}

}  // namespace

hs_plugin load_plugin(const std::string& path) {
  check_trusted(path);
  const hs_plugin* table = find_table(std::filesystem::absolute(path).string());
  if (table->abi_major != HS_ABI_MAJOR) {
    refuse("{} is built for version {} of the plugin interface, and this hopscope has version {}", path,
           table->abi_major, HS_ABI_MAJOR);
  }
  // Version 1.0's table ends with `extension`.
  constexpr size_t kLeastBytes = offsetof(hs_plugin, extension) + sizeof(hs_plugin::extension);
  if (table->size < kLeastBytes) {
    refuse("{} has a table of {} bytes, and version 1 has at least {}; set size = sizeof(hs_plugin)", path,
           table->size, kLeastBytes);
  }
  const hs_plugin plugin = read_sized(table);
  if (plugin.name == nullptr || plugin.run == nullptr || plugin.tests == nullptr || plugin.test_count == 0) {
    refuse("{} must declare a name, a run function and at least one test", path);
  }
  if (plugin.tests->size == 0 ||
      (plugin.params != nullptr && plugin.param_count > 0 && plugin.params->size == 0) ||
      (plugin.metrics != nullptr && plugin.metric_count > 0 && plugin.metrics->size == 0))
    refuse("{} leaves the `size` of an hs_test, hs_param or hs_metric at 0; set it to the struct's sizeof",
           path);
  return plugin;
}

Object manifest_of(const hs_plugin& plugin) {
  List tests;
  for (const hs_test& test : read_sized(plugin.tests, plugin.test_count)) {
    tests.emplace_back(
        Object{{"name", test.name}, {"help", test.help}, {"on_request", test.on_request != 0}});
  }
  List params;
  for (const hs_param& param : read_sized(plugin.params, plugin.param_count))
    params.emplace_back(describe(param));
  List metrics;
  for (const hs_metric& metric : read_sized(plugin.metrics, plugin.metric_count)) {
    metrics.emplace_back(Object{{"name", metric.name},
                                {"unit", metric.unit},
                                {"higher_is_better", metric.higher_is_better != 0},
                                {"per_second", metric.per_second != 0}});
  }
  return {{"schema", "hopscope.manifest/1"},
          {"name", plugin.name},
          {"version", plugin.version},
          {"description", plugin.description},
          {"abi", fmt::format("{}.{}", plugin.abi_major, plugin.abi_minor)},
          {"mpi", (plugin.flags & HS_PLUGIN_MPI) != 0},
          {"per_node", (plugin.flags & HS_PLUGIN_PER_NODE) != 0},
          {"simulated", (plugin.flags & HS_PLUGIN_SIMULATED) != 0},
          {"min_ranks", plugin.min_ranks == 0 ? 2 : plugin.min_ranks},
          {"tests", tests},
          {"params", params},
          {"metrics", metrics}};
}

}  // namespace hopscope
