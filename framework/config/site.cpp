#include "config/site.hpp"

#include "common/environment.hpp"
#include "common/hostlist.hpp"
#include "common/trust.hpp"
#include "common/units.hpp"

namespace hopscope {
namespace {

Strings read_flags(const Entry& list) {
  const Strings placeholders{"{ranks}", "{nodes}", "{ranks_per_node}", "{hosts}", "{hostfile}"};
  for (const Entry* item : list.items()) {
    const std::string& flag = item->text();
    for (size_t start = flag.find('{'); start != std::string::npos; start = flag.find('{', start + 1)) {
      const size_t end = std::min(flag.find('}', start), flag.size());
      const std::string name = flag.substr(start, end + 1 - start);
      if (!has(placeholders, name))
        item->fail(fmt::format("unknown placeholder {}{}", name, suggest(name, placeholders)));
    }
    if (contains(flag, " "))
      item->fail(fmt::format(
          "'{}' holds a space; write each word of the command on its own, as in [\"-n\", \"{{ranks}}\"]",
          flag));
  }
  return list.texts();
}

ChannelSettings read_channel(const Entry& table) {
  table.allow_only({"address", "ports"}, "channel key");
  ChannelSettings channel;
  if (const Entry* address = table.find("address")) channel.address = address->text();
  if (const Entry* ports = table.find("ports")) {
    const auto range = parse_ports(ports->scalar.str());
    if (!range) ports->fail("ports is a range between 1 and 65535, such as \"60001-60100\"");
    channel.ports = *range;
  }
  return channel;
}

void read_launcher(const Entry& table, Site& site) {
  table.allow_only({"kind", "command", "flags", "args"}, "launcher key");
  const Entry& kind = table.require("kind");
  site.launcher = kind.text();
  if (!has(launcher_kinds(), site.launcher))
    kind.fail(
        fmt::format("unknown launcher '{}'{}", site.launcher, suggest(site.launcher, launcher_kinds())));
  if (const Entry* command = table.find("command")) site.launcher_command = command->text();
  if (const Entry* flags = table.find("flags")) site.launcher_flags = read_flags(*flags);
  if (const Entry* args = table.find("args")) site.launcher_args = args->texts();
}

Object read_match(const Entry& table) {
  table.allow_only({"hosts", "gpus", "cpu_model"}, "match key");
  Object match;
  if (const Entry* hosts = table.find("hosts")) {
    const std::string list = join(hosts->texts(), ",");
    match.set("hosts", compress_hosts(hosts->here([&] { return expand_hosts(list, true); })));
  }
  if (const Entry* gpus = table.find("gpus")) match.set("gpus", gpus->integer(0, 1024));
  if (const Entry* model = table.find("cpu_model")) match.set("cpu_model", model->text());
  return match;
}

Object read_hardware(const Entry& table) {
  table.allow_only({"gpus", "numa_nodes", "memory"}, "hardware key");
  Object hardware;
  for (const Entry& entry : table.members()) {
    if (entry.name == "memory") {
      const std::string& text = entry.text();
      hardware.set("memory_bytes", entry.here([&] { return parse_quantity(text, "B"); }));
    } else {
      hardware.set(entry.name, entry.integer(0, 1024));
    }
  }
  return hardware;
}

Object read_node_type(const Entry& table, Site& site) {
  table.allow_only({"match", "plugins", "env", "hardware", "expect"}, "node type key");
  Object type{{"name", table.name}};
  if (const Entry* match = table.find("match")) type.set("match", read_match(*match));
  if (const Entry* env = table.find("env")) type.set("env", read_environment(*env));
  if (const Entry* hardware = table.find("hardware")) type.set("hardware", read_hardware(*hardware));
  if (const Entry* plugins = table.find("plugins")) {
    type.set("plugins", plugins->texts());
    for (const Entry* name : plugins->items()) site.enabled_plugins.push_back(*name);
  }
  if (const Entry* expect = table.find("expect")) {
    // TOML makes up a table that only a longer header names, and a misspelt type would be for all hosts.
    if (table.members().size() == 1 && expect->where == table.where)
      table.fail(
          fmt::format("this limit is for the node type '{0}', and there is no [node_type.{0}]", table.name));
    for (const Entry* limit : expect->items()) {
      if (limit->require("run").text().empty()) limit->fail("run is empty");
      site.limits.push_back(*limit);
      site.limits.back().overlay({"node_type", table.where, Entry::Kind::scalar, table.name});
    }
  }
  return type;
}

}  // namespace

std::optional<PortRange> parse_ports(const std::string& text) {
  const Strings ends = split(text, "-:");
  if (ends.empty() || ends.size() > 2 || text.find_first_not_of("0123456789-: ") != std::string::npos)
    return std::nullopt;
  const double first = to_number(ends.front()).value_or(0);
  const double last = to_number(ends.back()).value_or(0);
  if (first < 1 || last < first || last > 65535) return std::nullopt;
  return PortRange{static_cast<int>(first), static_cast<int>(last)};
}

Site read_site(Path file) {
  if (file.empty()) file = variable("HOPSCOPE_SITE");
  if (const Path system = "/etc/hopscope/site.toml"; file.empty() && std::filesystem::exists(system))
    file = system;
  if (file.empty()) return {};

  check_trusted(file);
  const Entry root = read_toml(file);
  root.allow_only({"plugin_dirs", "launcher", "channel", "node_type"}, "site key");
  Site site{file};
  if (const Entry* folders = root.find("plugin_dirs")) {
    for (const Entry* folder : folders->items()) {
      site.plugin_dirs.push_back(folder->path_from(file));
      if (!std::filesystem::is_directory(site.plugin_dirs.back()))
        folder->fail(fmt::format("the plugin folder {} does not exist", folder->text()));
    }
  }
  if (const Entry* launcher = root.find("launcher")) read_launcher(*launcher, site);
  if (const Entry* channel = root.find("channel")) site.channel = read_channel(*channel);
  if (const Entry* types = root.find("node_type")) {
    bool has_catch_all = false;
    for (const Entry& type : types->members()) {
      site.node_types.emplace_back(read_node_type(type, site));
      const bool catches_all = site.node_types.back().object().object("match").empty();
      if (catches_all && has_catch_all) type.fail("only one node type may go without 'match'");
      has_catch_all |= catches_all;
    }
  }
  return site;
}

}  // namespace hopscope
