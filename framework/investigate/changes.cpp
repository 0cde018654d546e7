#include "investigate/changes.hpp"

#include "analysis/rule.hpp"
#include "config/catalog.hpp"

namespace hopscope {
namespace {

// The variables that set the eager limit of the MPI in use.
Object eager_limit(const Run& run, double bytes) {
  const auto facts = facts_of(run, "mpi");
  const std::string library =
      facts.empty() ? "" : lower(facts.front()->text("library") + facts.front()->text("device"));
  const std::string limit = fmt::format("{:.0f}", bytes);
  if (contains(library, "ucx")) return {{"UCX_RNDV_THRESH", limit}};
  if (contains(library, "mvapich"))
    return {{"MV2_SMP_EAGERSIZE", limit}, {"MV2_IBA_EAGER_THRESHOLD", limit}, {"MV2_VBUF_TOTAL_SIZE", limit}};
  if (!contains(library, "open mpi")) return {};
  // Open MPI picks UCX or its own transports at run time; version 5 renamed vader to sm.
  const std::string transport =
      contains(library, "open mpi v4") || contains(library, "open mpi v3") ? "vader" : "sm";
  return {{"UCX_RNDV_THRESH", limit},
          {"OMPI_MCA_btl_" + transport + "_eager_limit", limit},
          {"OMPI_MCA_btl_" + transport + "_max_send_size", limit}};
}

}  // namespace

std::string Change::text() const {
  Strings parts;
  for (const Member& variable : env) parts.push_back(variable.name + "=" + variable.value.str());
  for (const Member& param : params) parts.push_back(param.name + " = " + param.value.str());
  return join(parts, " ");
}

bool takes(const RunSpec& spec, std::string_view param, const std::string& word) {
  const Object& declared = declaration_named(spec.plugin.manifest.list("params"), param);
  return declared.flag("list") && has(declared.strings("choices"), word);
}

std::vector<Change> changes_for(const SeenStep& step, const RunSpec& spec, const Result& result) {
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
  if (const Object limit = eager_limit(*step.run, 4 * bytes_of(*step.above)); !limit.empty())
    changes.push_back({"protocol_switch", limit});
  if (at.text("buffers") == "reused") add_param("cache_capacity", "buffers", "rotating");
  add_param("binding", "placement", at.text("placement") == "unbound" ? "nearest" : "unbound");
  std::ranges::stable_sort(changes, {}, [&](const Change& change) {
    return std::ranges::find(step.causes, change.cause) - step.causes.begin();
  });
  return changes;
}

std::vector<Change> variations_of(const Change& change, const SeenStep& step) {
  if (change.cause != "protocol_switch") return {change};
  return {change, {change.cause, eager_limit(*step.run, 32 * bytes_of(*step.above))}};
}

Change free_transports(const Run& run) {
  Change change{"transport_setting"};
  for (const auto& [name, neutral] : {std::pair{"UCX_TLS", "all"},
                                      {"UCX_NET_DEVICES", "all"},
                                      {"MPIR_CVAR_NOLOCAL", "0"},
                                      {"OMPI_MCA_btl", ""},
                                      {"OMPI_MCA_pml", ""}}) {
    if (run.environment.has(name)) change.env.set(name, neutral);
  }
  return change;
}

}  // namespace hopscope
