// A run description, checked against the plugins' manifests.
#pragma once

#include "config/catalog.hpp"
#include "config/run_keys.hpp"
#include "config/site.hpp"
#include "protocol/job.hpp"
#include "result/result.hpp"

namespace hopscope {

struct RunSpec {
  std::string name;
  std::string where;
  Plugin plugin;
  Job job = {};                     // what all of the run's launches have in common
  std::vector<int64_t> ranks = {};  // several sweep; none means the default
  int64_t ranks_per_node = 0;       // 0 means the default
  Strings hosts = {};               // none means this one
  int64_t launches = 1;
  bool required = false;

  std::vector<Expectation> expectations = {};
  Object experiment = {};
  std::vector<Path> inputs = {};  // other files that describe it
};

struct Description {
  std::optional<double> budget_s;  // for everything, start-up included
  std::vector<RunSpec> runs;
};

// `overrides` are RUN.KEY=VALUE. Throws InputError.
Description read_description(const Path& file, const Strings& overrides, const Site& site,
                             const Catalog& catalog);

// A run of a plugin in which nothing is set.
RunSpec default_run(Plugin plugin);

}  // namespace hopscope
