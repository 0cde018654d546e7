#include "config/description.hpp"

#include "common/hostlist.hpp"
#include "common/units.hpp"
#include "config/expect.hpp"
#include "config/params.hpp"
#include "config/site_rules.hpp"

namespace hopscope {
namespace {

const Entry& table_or_empty(const Entry& parent, std::string_view key) {
  static const Entry empty;
  const Entry* found = parent.find(key);
  return found != nullptr ? *found : empty;
}

Entry without(Entry table, const std::function<bool(const Entry&)>& drop) {
  std::erase_if(table.children, drop);
  return table;
}

std::string name_of_run(const Entry& run, const Entry& defaults) {
  if (const Entry* name = run.find("name")) return name->text();
  return (run.find("plugin") == nullptr && defaults.find("plugin") != nullptr ? defaults : run)
      .require("plugin")
      .text();
}

Object read_network_model(const Entry& table) {
  table.allow_only({"bandwidth", "latency", "overhead"}, "simulate key");
  const auto read = [&](std::string_view key, std::string_view base, double least) {
    const Entry& entry = table.require(key);
    const double value = entry.here([&] { return parse_quantity(entry.scalar.str(), base); });
    if (value < least) entry.fail(entry.name + " is too small");
    return value;
  };
  return {{"bandwidth", read("bandwidth", "B/s", 1)},
          {"latency_s", read("latency", "s", 0)},
          {"overhead_s", read("overhead", "s", 0)}};
}

void read_sampling(const Entry& run, Job& job) {
  if (const Entry* entry = run.find("verify")) job.verify = entry->flag();
  if (const Entry* entry = run.find("precision")) job.rule.precision = entry->fraction();
  if (const Entry* entry = run.find("point_budget")) job.rule.point_budget_s = entry->duration_s();
  if (const Entry* entry = run.find("min_samples")) job.rule.min_samples = entry->integer(1, 2000);
  if (const Entry* entry = run.find("timeout")) job.deadlines.measuring_s = entry->duration_s();
  if (const Entry* entry = run.find("startup_timeout")) job.deadlines.startup_s = entry->duration_s();
  if (const Entry* entry = run.find("shutdown_timeout")) job.deadlines.shutdown_s = entry->duration_s();
}

void read_placement(const Entry& run, const Path& file, RunSpec& spec) {
  if (const Entry* entry = run.find("hosts")) {
    const std::string list = join(entry->texts(), ",");
    spec.hosts = entry->here([&] { return read_hosts(list); });
  }
  if (const Entry* entry = run.find("hostfile")) {
    if (!spec.hosts.empty()) entry->fail("give hosts or hostfile, not both");
    const Path hostfile = spec.inputs.emplace_back(entry->path_from(file));
    spec.hosts = entry->here([&] { return read_hosts("@" + hostfile.string()); });
  }
  if (const Entry* entry = run.find("ranks_per_node")) spec.ranks_per_node = entry->integer(1, 4096);
  if (const Entry* entry = run.find("ranks")) {
    const Object declaration{{"type", "integer"},
                             {"list", true},
                             {"min", std::to_string(spec.plugin.manifest.integer("min_ranks"))},
                             {"max", "1000000"}};
    const Value counts = read_declared(*entry, declaration);
    for (const Value& count : *counts.as<List>()) spec.ranks.push_back(*count.as<int64_t>());
  }
  if (const Entry* entry = run.find("simulate")) {
    spec.job.network_model = read_network_model(*entry);
    // SimGrid is the MPI, so any variant will do.
    spec.job.problem.clear();
    spec.job.mpi = spec.plugin.manifest.flag("mpi");
    spec.plugin.mpi.clear();
    spec.job.rule = {.point_budget_s = 0, .min_samples = 1};  // a simulation repeats itself exactly
    if (spec.ranks_per_node > 1) entry->fail("a simulation has one rank on each host");
    if (!std::filesystem::exists(simulator_of(spec.job))) {
      entry->fail(spec.plugin.name +
                  " was not built for simulation; gatherv is, if SimGrid (libsimgrid-dev) is installed at "
                  "build time");
    }
  }
}

RunSpec read_run(const Entry& own, const Entry& defaults, const Path& file, const Site& site,
                 const Catalog& catalog) {
  const Entry& plugin_name = (own.find("plugin") != nullptr ? own : defaults).require("plugin");
  const std::string& wanted = plugin_name.text();
  RunSpec spec = default_run(plugin_name.here([&] { return catalog.find(wanted); }));
  spec.name = name_of_run(own, defaults);
  spec.where = own.where;
  if (spec.plugin.library.empty()) {
    // Without a manifest its parameters cannot be checked. It will be skipped, so limits on it cannot pass.
    own.allow_only(run_keys(), "run key");
    const Entry* required = (own.find("required") != nullptr ? own : defaults).find("required");
    spec.required = (required != nullptr && required->flag()) || own.find("expect") != nullptr ||
                    defaults.find("expect") != nullptr;
    return spec;
  }
  const Object& manifest = spec.plugin.manifest;
  const Strings parameters = param_names(manifest);
  for (const Entry& key : own.members()) {
    if (has(parameters, key.name) && !has(run_keys(), key.name))
      key.fail(fmt::format("'{}' is a parameter: put it under [run.params]", key.name));
    if (has({"np", "n", "nprocs", "ntasks"}, key.name)) key.fail("the number of processes is 'ranks'");
    if (key.name.starts_with("ranks") && !manifest.flag("mpi"))
      key.fail(wanted + " does not use MPI; it runs one process on each host");
  }
  for (const Entry& key : table_or_empty(own, "params").members()) {
    if (has(run_keys(), key.name) && !has(parameters, key.name))
      key.fail(fmt::format("'{}' is a run key: put it above [run.params]", key.name));
  }
  own.allow_only(run_keys(), "run key");

  // Defaults apply where they make sense: a parameter, to the plugins that declare it.
  Entry run = without(defaults, [&](const Entry& key) {
    return key.name == "params" || (key.name.starts_with("ranks") && !manifest.flag("mpi")) ||
           (key.name.starts_with("host") &&
            (own.find("hosts") != nullptr || own.find("hostfile") != nullptr));
  });
  Entry shared_params = without(table_or_empty(defaults, "params"),
                                [&](const Entry& key) { return !has(parameters, key.name); });
  shared_params.name = "params";
  run.overlay(shared_params);
  for (const Entry& key : own.members()) run.overlay(key);

  Job& job = spec.job;
  job.params = read_params(run.require("params"), manifest);
  job.tests = job.params.strings("tests");
  job.env = read_environment(table_or_empty(run, "env"));
  read_sampling(run, job);
  read_placement(run, file, spec);
  if (const Entry* entry = run.find("launches")) spec.launches = entry->integer(1, 1000);
  if (const Entry* entry = run.find("required")) spec.required = entry->flag();
  for (const Entry* table :
       run.find("expect") != nullptr ? run.require("expect").items() : std::vector<const Entry*>{}) {
    std::ranges::move(read_expectation(*table, file, spec, names_in(site.node_types)),
                      std::back_inserter(spec.expectations));
  }
  return spec;
}

}  // namespace

RunSpec default_run(Plugin plugin) {
  Job job{.plugin = plugin.name,
          .library = plugin.library.string(),
          .problem = plugin.misfit,
          .manifest_checksum = checksum_of(plugin.manifest),
          .mpi = plugin.manifest.flag("mpi") && plugin.misfit.empty(),
          .params = read_params({}, plugin.manifest)};
  job.tests = job.params.strings("tests");
  return {job.plugin, "", std::move(plugin), job};
}

Description read_description(const Path& file, const Strings& overrides, const Site& site,
                             const Catalog& catalog) {
  const Entry root = read_toml(file);
  for (const Entry& key : root.members()) {
    if (key.name == "params" || key.name == "expect")
      key.fail(fmt::format("write it as {}, below its [[run]]",
                           key.name == "params" ? "[run.params]" : "[[run.expect]]"));
    if (has(run_keys(), key.name))
      key.fail(fmt::format("'{}' belongs under [[run]] or [defaults]", key.name));
  }
  root.allow_only({"budget", "defaults", "run"}, "top-level key");
  const Entry& defaults = table_or_empty(root, "defaults");
  defaults.allow_only({run_keys().begin() + 1, run_keys().end()}, "run key");
  if (root.find("run") == nullptr || root.require("run").items().empty())
    refuse("{}: there is no [[run]]", file.string());

  std::vector<Entry> runs;
  Strings names;
  for (const Entry* run : root.require("run").items()) {
    if (run->find("plugin") == nullptr) run->allow_only(run_keys(), "run key");
    const std::string name = name_of_run(*run, defaults);
    if (name.empty() || has(names, name))
      run->fail(fmt::format("each run needs a name of its own, and '{}' is {}", name,
                            name.empty() ? "empty" : "taken"));
    if (original_name({name, ""}) != name)
      run->fail("a name must not end as in 'name #2', which marks a merged run");
    names.push_back(name);
    runs.push_back(*run);
  }
  for (const std::string& text : overrides) apply_override(text, names, runs);

  Description description;
  if (const Entry* budget = root.find("budget")) description.budget_s = budget->duration_s();
  Strings declared;
  for (const Entry& run : runs) {
    const RunSpec& spec = description.runs.emplace_back(read_run(run, defaults, file, site, catalog));

    for (const std::string& name : param_names(spec.plugin.manifest)) add_once(declared, name);
  }
  apply_site(site, catalog, description.runs);
  if (std::ranges::none_of(description.runs,
                           [](const RunSpec& spec) { return spec.plugin.library.empty(); })) {
    table_or_empty(defaults, "params").allow_only(declared, "parameter");
  }
  return description;
}

}  // namespace hopscope
