#include "config/site_rules.hpp"

#include "config/expect.hpp"

namespace hopscope {
namespace {

void add_limits(const Site& site, RunSpec& spec) {
  spec.job.node_types = site.node_types;
  for (const Entry& table : site.limits) {
    const Entry* test = table.find("test");
    // A site's limit is for every run description, and this one may leave the test out.
    const bool left_out = test != nullptr && !has(spec.job.tests, test->text()) &&
                          has(names_in(spec.plugin.manifest.list("tests")), test->text());
    if (table.require("run").text() != spec.name || left_out) continue;
    spec.required |= spec.plugin.library.empty();
    if (spec.plugin.library.empty()) continue;
    Entry limit = table;
    std::erase_if(limit.children, [](const Entry& key) { return key.name == "run"; });
    std::ranges::move(read_expectation(limit, site.file, spec, names_in(site.node_types)),
                      std::back_inserter(spec.expectations));
  }
}

// A misspelt name would silently turn the real plugin off. One that is like nothing installed may
// just be absent from this install.
void check_plugin_names(const Site& site, const Catalog& catalog) {
  Strings installed;
  for (const Plugin& plugin : catalog.all()) installed.push_back(plugin.name);
  Strings enabled;
  for (const Entry& name : site.enabled_plugins) enabled.push_back(name.text());
  for (const Entry& name : site.enabled_plugins) {
    const std::string meant = nearest(name.text(), installed);
    // Beside the name that it is like, it is another plugin of the same family.
    const bool is_sibling = has(enabled, meant) && name.text().starts_with(meant);
    if (!has(installed, name.text()) && !is_built_in_plugin(name.text()) && !meant.empty() && !is_sibling)
      name.fail(fmt::format("no plugin '{}' is installed; did you mean '{}'?", name.text(), meant));
  }
}

// A limit for a run that is not here may be for another description. But if it nearly names a run
// that has no limit of its own, that run would pass unchecked.
void check_run_names(const Site& site, const std::vector<RunSpec>& runs) {
  const auto run_of = [](const Entry& limit) { return limit.require("run").text(); };
  for (const Entry& limit : site.limits) {
    const std::string wanted = run_of(limit);
    if (std::ranges::count(runs, wanted, &RunSpec::name) > 0) continue;
    for (const RunSpec& spec : runs) {
      const bool fits = limit.find("test") == nullptr || has(spec.job.tests, limit.require("test").text());
      const bool is_near = fits && (wanted == spec.plugin.name || !nearest(wanted, {spec.name}).empty());
      const auto has_own = [&](const Entry& other) {
        return run_of(other) == spec.name &&
               other.require("node_type").text() == limit.require("node_type").text();
      };
      if (is_near && std::ranges::none_of(site.limits, has_own))
        limit.require("run").fail(fmt::format(
            "no run is named '{}'; did you mean '{}'? If not, rename one of them", wanted, spec.name));
    }
  }
}

}  // namespace

void apply_site(const Site& site, const Catalog& catalog, std::vector<RunSpec>& runs) {
  check_plugin_names(site, catalog);
  check_run_names(site, runs);
  for (RunSpec& spec : runs) add_limits(site, spec);
}

}  // namespace hopscope
