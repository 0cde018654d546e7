// What each rank runs under smpirun, linked with a plugin's own source. The ranks take turns in one
// process and share its variables.
#include "common/environment.hpp"
#include "common/json.hpp"
#include "worker/abi_read.hpp"
#include "worker/probe.hpp"
#include "worker/simulation.hpp"

#include <unistd.h>

#include <cstdio>
#include <set>

__attribute__((visibility("default"))) int main(int argc, char** argv) try {
  using namespace hopscope;
  static const Job job = decode_job(variable(kSimulatedJobVariable));
  static std::set<std::string> sent;
  const int pipe = std::stoi(argv[argc - 1]);
  const auto send = [pipe](const Object& record) {
    // All ranks go through the same phases, and the supervisor follows one process.
    if (const std::string text = to_json(record); sent.insert(text).second)
      dprintf(pipe, "%s\n", text.c_str());
  };
  if (!run_probe(read_sized(hopscope_plugin()), job, send)) _exit(1);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  _exit(1);
}
