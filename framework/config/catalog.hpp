// The installed plugins, known by their manifests: the host loads none of them.
#pragma once

#include "common/files.hpp"
#include "common/value.hpp"

namespace hopscope {

struct Plugin {
  std::string name;
  Path library;
  Object manifest = {};      // see worker/library.cpp; empty until it has been read or asked for
  std::string problem = {};  // why it cannot be used at all
};

// The "name" of each object in a list, such as a manifest's tests.
Strings names_in(const List& declarations);

Path worker_path();

// Has a worker load the library. Gives its "manifest", if it loads, and "unavailable": why it cannot
// run on this node, or empty.
Object inspect_plugin(const Path& library);

class Catalog {
 public:
  // Looks in `folders` and among the built-in plugins.
  explicit Catalog(std::vector<Path> folders);

  // Throws InputError if there is no such plugin, or if it has a problem.
  Plugin find(const std::string& name);
  // A library without a manifest is loaded, by a worker, if `may_load` its file's stem.
  const std::vector<Plugin>& all(const std::function<bool(const std::string&)>& may_load);

 private:
  std::vector<Plugin> plugins_;
};

}  // namespace hopscope
