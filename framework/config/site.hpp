// The site file: what belongs to the cluster, so that run descriptions travel.
#pragma once

#include "config/entry.hpp"

namespace hopscope {

struct Site {
  Path file = {};  // empty if there is none
  std::vector<Path> plugin_dirs = {};
  std::string launcher = {};  // local, mpiexec, srun, or empty
  std::string launcher_command = {};
  Strings launcher_args = {};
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
