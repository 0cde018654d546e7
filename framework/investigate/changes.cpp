#include "investigate/changes.hpp"

#include "analysis/rule.hpp"
#include "config/catalog.hpp"
#include "investigate/eager_settings.hpp"

#include <hopscope/transport_variables.hpp>

namespace hopscope {

std::string Change::text() const {
  Strings set;
  Strings unset;
  for (const auto& [name, value] : env)
    value.is_null() ? unset.push_back(name) : set.push_back(name + "=" + value.str());
  for (const Member& param : params) set.push_back(param.name + " = " + param.value.str());
  if (!unset.empty()) set.push_back((set.empty() ? "unset " : "and unset ") + join(unset, " "));
  return join(set, " ");
}

bool takes(const RunSpec& spec, std::string_view param, const std::string& word) {
  const Object& declared = declaration_named(spec.plugin.manifest.list("params"), param);
  return declared.flag("list") && has(declared.strings("choices"), word);
}

std::vector<Change> changes_for(const SeenStep& step, const RunSpec& spec, const Result& result,
                                const Object& eager_setting) {
  const Object& at = step.above->at;
  const bool fresh = at.text("buffers") == "fresh";
  std::vector<Change> changes;
  const auto add_param = [&](const char* cause, const char* param, const std::string& word) {
    if (takes(spec, param, word)) changes.push_back({cause, {}, {{param, Strings{word}}}});
  };
  if (fresh || has(step.causes, "allocator_mmap")) {
    changes.push_back(
        {"allocator_mmap", {{"MALLOC_MMAP_MAX_", "0"}, {"MALLOC_TRIM_THRESHOLD_", "4294967296"}}});
    // Over a network, reusing buffers also spares their registration, so it would not tell which.
    if (fresh && at.text("path") != "net") add_param("allocator_mmap", "buffers", "reused");
    const Object& host = host_named(result, step.run->hosts.empty() ? "" : step.run->hosts.front());
    if (host.text("huge_pages") == "madvise" && !natural_less(host.text("glibc"), "2.35"))
      changes.push_back({"allocator_mmap", {{"GLIBC_TUNABLES", "glibc.malloc.hugetlb=1"}}});
  }
  if (!eager_setting.empty()) changes.push_back({"protocol_switch", eager_setting});
  if (at.text("buffers") == "reused") add_param("cache_capacity", "buffers", "rotating");
  add_param("binding", "placement", at.text("placement") == "unbound" ? "nearest" : "unbound");
  std::ranges::stable_sort(changes, {}, [&](const Change& change) {
    return std::ranges::find(step.causes, change.cause) - step.causes.begin();
  });
  return changes;
}

std::vector<Change> variations_of(const Change& change, const SeenStep& step) {
  std::vector<Change> variations{change};
  if (change.cause != "protocol_switch") return variations;
  for (const Object& setting : eager_settings(*step.run, 32 * bytes_of(*step.above))) {
    if (std::ranges::equal(setting, change.env, {}, &Member::name, &Member::name))
      variations.push_back({change.cause, setting});
  }
  return variations;
}

Change free_transports(const Run& run) {
  Change change{"transport_setting"};
  for (const TransportVariable& variable : kTransportVariables) {
    if (run.environment.has(variable.name))
      change.env.set(variable.name, variable.neutral != nullptr ? Value(variable.neutral) : Value());
  }
  return change;
}

}  // namespace hopscope
