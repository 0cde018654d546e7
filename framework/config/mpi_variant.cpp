#include "config/mpi_variant.hpp"

#include "common/environment.hpp"
#include "common/error.hpp"
#include "common/json.hpp"
#include "common/trust.hpp"

namespace hopscope {
namespace {

namespace fs = std::filesystem;

// Empty if there is no such file.
Path real_path(const Path& path) {
  std::error_code ignored;
  return fs::canonical(path, ignored);
}

bool is_program_of(const Path& program, const MpiVariant& variant) {
  return !program.empty() && has(variant.programs, real_path(program).string());
}

// Where the MPI of this mpiexec or mpicxx is installed.
Path prefix_of(const Path& program) { return real_path(program).parent_path().parent_path(); }

MpiVariant read_variant(const Path& file) try {
  const Object description = parse_json(read_file(file, 1 << 20)).object();
  return {description.text("name"), file.parent_path(), description.text("mpiexec"),
          description.strings("programs"), description.strings("libraries")};
} catch (const InputError& error) {
  refuse("{} is damaged ({}); install that variant again, or delete its folder", file.string(), error.what());
}

}  // namespace

std::vector<MpiVariant> variants_in(const Path& plugin_folder) {
  std::vector<MpiVariant> variants;
  std::error_code ignored;
  for (const auto& folder : fs::directory_iterator(plugin_folder / "mpi", ignored)) {
    const Path file = folder.path() / "mpi.json";
    if (!fs::exists(file, ignored)) continue;
    check_trusted(file);  // it names a program to start
    variants.push_back(read_variant(file));
  }
  std::ranges::sort(variants, {}, &MpiVariant::folder);
  return variants;
}

LoadedMpi::LoadedMpi(const std::string& launcher)
    : launcher_(launcher.empty() || contains(launcher, "/") ? Path(launcher) : find_in("PATH", {launcher})),
      program_(find_in("PATH", {"mpiexec", "mpicxx"})) {}

// A later release, or another MPI with the same binary interface, needs no variant of its own if its
// module makes the dynamic loader take its library.
bool LoadedMpi::stands_in_for(const MpiVariant& variant) const {
  const std::string prefix = prefix_of(program_).string() + "/";
  return !variant.libraries.empty() &&
         std::ranges::all_of(variant.libraries, [&](const std::string& library) {
           return real_path(find_in("LD_LIBRARY_PATH", {library})).string().starts_with(prefix);
         });
}

std::optional<MpiVariant> LoadedMpi::fitting(const std::vector<MpiVariant>& variants) const {
  for (const MpiVariant& variant : variants) {
    if (is_program_of(launcher_, variant)) return variant;
  }
  if (program_.empty()) return variants.size() == 1 ? std::optional(variants.front()) : std::nullopt;

  const auto as_loaded = [&](MpiVariant variant) {
    if (program_.filename() == "mpiexec") variant.mpiexec = program_;
    return variant;
  };
  for (const MpiVariant& variant : variants) {
    if (is_program_of(program_, variant)) return as_loaded(variant);
  }
  for (MpiVariant variant : variants) {
    if (!stands_in_for(variant)) continue;
    variant.name += " with the library in " + prefix_of(program_).string();
    return as_loaded(variant);
  }
  return std::nullopt;
}

std::optional<MpiVariant> LoadedMpi::choose(const std::vector<MpiVariant>& variants) {
  std::optional<MpiVariant> chosen = fitting(variants);
  if (chosen && chosen->mpiexec.is_absolute() && (program_.empty() || is_program_of(launcher_, *chosen)))
    program_ = chosen->mpiexec;
  return chosen;
}

std::string LoadedMpi::none_fits(const std::string& plugin, const std::vector<MpiVariant>& variants) const {
  Strings built;
  for (const MpiVariant& variant : variants)
    built.push_back(fmt::format("{} ({})", variant.name, variant.mpiexec.parent_path().string()));
  if (program_.empty())
    return fmt::format("no MPI is loaded, and {} is built for several: {}. Put one on PATH", plugin,
                       join(built));
  return fmt::format(
      "{} is built for {}, but the MPI that is loaded is that of {}. To add it, build and install again "
      "while it is loaded (for hopscope's own plugins: "
      "./bootstrap build && cmake --install build --prefix PREFIX)",
      plugin, join(built), program_.string());
}

}  // namespace hopscope
