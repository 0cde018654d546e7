#include "protocol/node_type.hpp"

#include "common/environment.hpp"
#include "common/files.hpp"
#include "common/hostlist.hpp"
#include "protocol/cpu_model.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <fstream>
#include <map>

namespace hopscope {
namespace {

// NVIDIA's display and 3D controllers, and AMD's accelerators. A server's own VGA chip is neither.
int count_gpus() {
  int count = 0;
  std::error_code ignored;
  for (const auto& device : std::filesystem::directory_iterator("/sys/bus/pci/devices", ignored)) {
    const std::string vendor = read_system_file(device.path() / "vendor");
    if (vendor != "0x10de" && vendor != "0x1002") continue;
    const std::string kind = read_system_file(device.path() / "class");
    if (kind.starts_with("0x03") || kind.starts_with("0x12")) ++count;
  }
  return count;
}

// Domains count where both the pattern and the host have one.
bool has_name_like(const Object& host, const std::string& pattern) {
  const Strings names{host.text("name"), hostname_of(host)};
  const bool has_domain = contains(names[0] + names[1], ".");
  const bool whole = contains(pattern, ".") && (has_domain || short_name(pattern) == "*");
  return std::ranges::any_of(names, [&](const std::string& name) {
    return fnmatch((whole ? pattern : short_name(pattern)).c_str(), (whole ? name : short_name(name)).c_str(),
                   FNM_CASEFOLD) == 0;
  });
}

// A list may name thousands of hosts and be asked about each, so its plain names are looked up.
bool is_in_list(const Object& host, const std::string& list) {
  static std::map<std::string, std::map<std::string, Strings>> known;
  const bool is_new = !known.contains(list);
  std::map<std::string, Strings>& patterns = known[list];
  for (const std::string& pattern : is_new ? expand_hosts(list, true) : Strings{})
    patterns[pattern.find_first_of("*?") == std::string::npos ? lower(short_name(pattern)) : ""].push_back(
        pattern);
  return std::ranges::any_of(Strings{"", host.text("name"), hostname_of(host)}, [&](const std::string& name) {
    return std::ranges::any_of(patterns[lower(short_name(name))],
                               [&](const std::string& pattern) { return has_name_like(host, pattern); });
  });
}

bool matches(const Object& host, const Object& match) {
  if (match.has("hosts") && !is_in_list(host, match.text("hosts"))) return false;
  if (match.has("gpus") && match.integer("gpus") != host.integer("gpus")) return false;
  return fnmatch(("*" + match.text("cpu_model") + "*").c_str(), host.text("cpu_model").c_str(),
                 FNM_CASEFOLD) == 0;
}

}  // namespace

Object identify_host(std::string name) {
  const std::string own = own_host_name();
  if (name.empty()) name = variable("SLURMD_NODENAME");
  if (name.empty()) name = short_name(own);
  std::ifstream cpuinfo("/proc/cpuinfo");
  Object host{{"name", name}, {"cpu_model", cpu_model_in(cpuinfo)}, {"gpus", count_gpus()}};
  if (name != own) host.set("hostname", own);
  return host;
}

Object NodeType::label(const Object& host) const {
  Object labelled = host;
  if (!type.empty()) labelled.set("node_type", type.text("name"));
  if (type.has("hardware")) labelled.set("should_have", type.object("hardware"));
  return labelled;
}

NodeType node_type_of(const Object& host, const List& types) {
  Strings names;
  const Object* found = nullptr;
  const Object* catch_all = nullptr;
  for (const Value& item : types) {
    const Object& type = item.object();
    if (type.object("match").empty()) {
      catch_all = &type;
    } else if (matches(host, type.object("match"))) {
      found = &type;
      names.push_back(type.text("name"));
    }
  }
  if (names.size() > 1)
    return {{},
            fmt::format("{} matches the node types {}; narrow their 'match'", host.text("name"),
                        join(names, " and "))};
  if (found == nullptr) found = catch_all;
  if (found != nullptr) return {*found, ""};
  if (types.empty()) return {};
  return {{},
          fmt::format("{} matches no node type; add one, or a type without 'match' for all other hosts",
                      host.text("name"))};
}

}  // namespace hopscope
