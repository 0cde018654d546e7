// The site file: what belongs to the cluster, so that run descriptions travel.
#pragma once

#include "config/entry.hpp"

namespace hopscope {

// From 0 to 0 is any port.
struct PortRange {
  int first = 0;
  int last = 0;
};
// "60001-63000", or with a colon as Hydra writes it, or one port.
std::optional<PortRange> parse_ports(const std::string& text);

// Where workers on other hosts find hopscope.
struct ChannelSettings {
  std::string address = {};  // empty: any of this host's
  PortRange ports = {};
};

struct Site {
  Path file = {};  // empty if there is none
  std::vector<Path> plugin_dirs = {};
  std::string launcher = {};  // local, mpiexec, srun, or empty
  std::string launcher_command = {};
  std::optional<Strings> launcher_flags = {};
  Strings launcher_args = {};
  ChannelSettings channel = {};
  List node_types = {};  // see protocol/node_type.hpp
  // The node types' [[expect]] tables. Each has "run" and "node_type" added or checked.
  std::vector<Entry> limits = {};
  std::vector<Entry> enabled_plugins = {};  // every name in a type's `plugins`
};

inline const Strings& launcher_kinds() {
  static const Strings kinds{"local", "mpiexec", "srun"};
  return kinds;
}

// Reads `file`, else $HOPSCOPE_SITE, else /etc/hopscope/site.toml if that exists.
Site read_site(Path file);

}  // namespace hopscope
