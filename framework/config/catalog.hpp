// The installed plugins, known by their manifests: the host loads none of them.
#pragma once

#include "common/files.hpp"
#include "common/value.hpp"
#include "config/mpi_variant.hpp"

namespace hopscope {

struct Plugin {
  std::string name;
  Path library;
  Object manifest = {};      // see worker/library.cpp
  std::string problem = {};  // why it cannot be used at all
  std::string mpi = {};      // the name of its variant, if it has one for each MPI
  std::string misfit = {};   // set if none of them fits: a config can be checked, but not run
};

// The "name" of each object in a list, such as a manifest's tests.
Strings names_in(const List& declarations);

// The built-in metrics and the plugin's own, as a manifest declares them.
List metrics_of(const Object& manifest);
// The one of this name in such a list; empty if there is none.
const Object& declaration_named(const List& declarations, std::string_view name);

inline bool is_built_in_plugin(const std::string& name) {
  return has({"stream", "mpi_shm", "mpi_net", "gatherv", "cuda_p2p"}, name);
}

Path worker_path();

// Has a worker load the library. Gives its "manifest", if it loads, and "unavailable": why it cannot
// run on this node, or empty.
Object inspect_plugin(const Path& library);

class Catalog {
 public:
  // Looks in `folders` and among the built-in plugins. A library without a manifest has to be loaded,
  // by a worker, and is only if `may_load` its file's stem.
  Catalog(std::vector<Path> folders, LoadedMpi loaded,
          const std::function<bool(const std::string&)>& may_load);

  // Throws InputError if there is no such plugin, or if it has a problem. One of hopscope's own that
  // this install lacks comes without a library: shipped configs name them all.
  [[nodiscard]] Plugin find(const std::string& name) const;
  [[nodiscard]] const std::vector<Plugin>& all() const { return plugins_; }
  // The variant in use, if one fits.
  [[nodiscard]] const std::optional<MpiVariant>& mpi() const { return mpi_; }

 private:
  void add_folder(const Path& folder, LoadedMpi& loaded);

  std::optional<MpiVariant> mpi_;
  std::vector<Plugin> plugins_;
};

}  // namespace hopscope
