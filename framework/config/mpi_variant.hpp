// A plugin that uses MPI fits only the MPI that it was built with. So a plugin folder holds a variant
// for each, in mpi/FOLDER, where mpi.json describes that MPI; see sdk/cmake/HopscopeMpi.cmake.
#pragma once

#include "common/files.hpp"
#include "common/text.hpp"

#include <optional>

namespace hopscope {

struct MpiVariant {
  std::string name;  // "openmpi-5.0.11"
  Path folder;
  Path mpiexec;       // as it is to be started
  Strings programs;   // where its mpiexec and mpicxx lead, once links are followed
  Strings libraries;  // the names by which the plugins ask the dynamic loader for it
};

std::vector<MpiVariant> variants_in(const Path& plugin_folder);

// The MPI that the user has loaded.
class LoadedMpi {
 public:
  // `launcher` is the site's command, which decides if it is a variant's own. Otherwise it is the MPI
  // of the first folder on PATH that holds mpiexec or mpicxx.
  explicit LoadedMpi(const std::string& launcher);

  // With no MPI loaded, a lone variant fits. The first choice settles the MPI, since one launcher starts
  // every plugin.
  std::optional<MpiVariant> choose(const std::vector<MpiVariant>& variants);
  // For when none fits: why, and how to add one.
  [[nodiscard]] std::string none_fits(const std::string& plugin,
                                      const std::vector<MpiVariant>& variants) const;

 private:
  [[nodiscard]] std::optional<MpiVariant> fitting(const std::vector<MpiVariant>& variants) const;
  [[nodiscard]] bool stands_in_for(const MpiVariant& variant) const;

  Path launcher_;
  Path program_;  // empty if none is loaded
};

}  // namespace hopscope
