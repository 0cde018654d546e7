// hopscope-worker: the only program that loads plugins. hopscope starts it; people do not.
#include "common/error.hpp"
#include "common/files.hpp"
#include "common/json.hpp"
#include "protocol/job.hpp"
#include "worker/exports.hpp"
#include "worker/library.hpp"
#include "worker/probe.hpp"
#include "worker/work.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <ostream>

namespace hopscope {
namespace {

int probe(const Job& job, int pipe) {
  fcntl(pipe, F_SETFD, FD_CLOEXEC);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // or a crash would take the plugin's last lines with it
  FILE* records = fdopen(pipe, "w");
  const auto send = [records](const Object& record) {
    fmt::print(records, "{}\n", to_json(record));
    std::fflush(records);
  };
  try {
    const hs_plugin plugin = load_plugin(job.library);
    if (checksum_of(manifest_of(plugin)) != job.manifest_checksum) {
      refuse("{}", outdated_manifest(job.library));
    }
    if (!run_probe(plugin, job, send)) {
      // The supervisor ends this process once the reason is out. An exit could make other ranks abort the job
      // first.
      while (job.mpi) pause();
      return 1;
    }
    // Newer MPICH signs off from its launcher in an exit handler. Without that, Hydra kills the other ranks.
    if (job.mpi) std::exit(0);
    return 0;
  } catch (const InputError& error) {
    // As with missing hardware, a node that lacks a plugin's libraries is not at fault.
    send({{"type", "done"},
          {"status", contains(error.what(), "needs the library") ? "skipped" : "failed"},
          {"reason", error.what()}});
    return 1;
  }
}

// What `hopscope plugins` asks: the manifest, and whether the plugin can run here.
Object inspect(const std::string& library) {
  try {
    const hs_plugin plugin = load_plugin(library);
    return {{"manifest", manifest_of(plugin)},
            {"exports", exported_symbols(library)},
            {"unavailable", plugin.unavailable != nullptr ? plugin.unavailable() : nullptr}};
  } catch (const InputError& error) {
    return {{"unavailable", error.what()}};
  }
}

int dispatch(const Strings& arguments) {
  const std::string mode = arguments.empty() ? "" : arguments[0];
  if (mode == "join" && arguments.size() >= 2)
    return join_launch(std::stoi(arguments[1]), {arguments.begin() + 2, arguments.end()});
  if (mode == "run" && arguments.size() == 2) return work_alone(decode_job(arguments[1]));
  if (mode == "probe" && arguments.size() == 3)
    return probe(decode_job(arguments[1]), std::stoi(arguments[2]));
  if (mode == "inspect" && arguments.size() == 3)
    return dprintf(std::stoi(arguments[2]), "%s", to_json(inspect(arguments[1])).c_str()) < 0 ? 1 : 0;
  if (mode == "manifest" && arguments.size() == 3) {
    const std::string manifest = to_json(manifest_of(load_plugin(arguments[1])));
    write_file(arguments[2], [&](std::ostream& out) { out << manifest << '\n'; });
    return 0;
  }
  refuse(
      "this program is started by hopscope; to write a manifest: hopscope-worker manifest PLUGIN.so "
      "PLUGIN.json");
}

}  // namespace
}  // namespace hopscope

int main(int argc, char** argv) {
  int status = 2;
  try {
    status = hopscope::dispatch({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "hopscope-worker: %s\n", error.what());
  }
  // A plugin's exit handlers could wait for a stuck device or a dead rank.
  std::fflush(nullptr);
  _exit(status);
}
