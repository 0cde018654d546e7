// MPI for probes: how it is started and ended.
#pragma once

#include <hopscope/comm.hpp>
#include <hopscope/plugin.hpp>

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <thread>
#include <utility>

namespace hopscope::mpi {

inline std::string library_version() {
  std::string version(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(version.data(), &length);
  return version;
}

namespace detail {

// The line of the library's version that holds `label`, without runs of white space; empty if none does.
inline std::string version_line(const char* label) {
  const std::string version = library_version();
  const size_t found = version.find(label);
  if (found == std::string::npos) return "";
  std::string line;
  for (size_t i = version.rfind('\n', found) + 1;
       i < version.size() && version[i] != '\n' && version[i] != '\0'; ++i) {
    const char c = version[i] == '\t' ? ' ' : version[i];
    if (c != ' ' || !line.ends_with(' ')) line += c;
  }
  return line;
}

// The default handler leaves the message to the launcher, and Open MPI's loses it at times. MPI fixes
// these parameters.
inline void end_on_error(MPI_Comm* /*comm*/, int* code, ...) {
  std::string text(MPI_MAX_ERROR_STRING, '\0');
  int length = 0;
  MPI_Error_string(*code, text.data(), &length);
  std::fprintf(stderr, "MPI error: %s\n", text.c_str());
  _exit(1);
}

inline int tcp_connections() {
  int count = 0;
  std::error_code ignored;
  for (const auto& file : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    const int number = std::stoi(file.path().filename());
    sockaddr_storage peer{};
    socklen_t length = sizeof peer;
    const bool is_connected = getpeername(number, reinterpret_cast<sockaddr*>(&peer), &length) == 0;
    count += is_connected && (peer.ss_family == AF_INET || peer.ss_family == AF_INET6) ? 1 : 0;
  }
  return count;
}

// A launcher may leave its own open.
inline int& connections_before_mpi() {
  static int count = 0;
  return count;
}

// Before version 4.2, MPICH on UCX stops answering once it has closed its own connections. Over TCP, a
// peer that closes later then waits for it for ever (pmodels/mpich pull request 6596). MVAPICH 3 derives
// from such a version.
inline bool may_hang_at_the_end(const Comm& world) {
  const std::string library = version_line("");
  const bool is_affected = std::ranges::any_of(
      std::array{"MPICH Version: 3.", "MPICH Version: 4.0", "MPICH Version: 4.1", "MVAPICH Version: 3."},
      [&](const char* name) { return library.starts_with(name); });
  return is_affected && version_line("Device").find("ucx") != std::string::npos &&
         world.max(tcp_connections() > connections_before_mpi() ? 1.0 : 0.0) > 0;
}

// Closing a connection that has just carried a message takes an answer from its other end. So if all
// have written to rank 0 and it is the last to close, they wait for it, and answer each other meanwhile.
inline void let_rank_0_end_last(const Comm& world) {
  using namespace std::chrono_literals;
  world.quiet_barrier();
  // The first round makes the connections, so that the second leaves rank 0 at once.
  for (int round = 0; round < 2; ++round) {
    if (world.rank() != 0) {
      MPI_Sendrecv(nullptr, 0, MPI_BYTE, 0, round, nullptr, 0, MPI_BYTE, 0, round, world.get(),
                   MPI_STATUS_IGNORE);
      continue;
    }
    for (int rank = 1; rank < world.size(); ++rank)
      MPI_Recv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, round, world.get(), MPI_STATUS_IGNORE);
    for (int rank = 1; rank < world.size(); ++rank) MPI_Send(nullptr, 0, MPI_BYTE, rank, round, world.get());
  }
  // The others first let rank 0 leave MPI, so that it answers none of them too soon.
  std::this_thread::sleep_for(world.rank() == 0 ? 80ms + 20us * world.size() : 20ms + 10us * world.size());
}

}  // namespace detail

// Returns the seconds that MPI itself took, which only rank 0 can tell.
inline double finish() {
  const Comm world = Comm::world();
  if (detail::may_hang_at_the_end(world)) detail::let_rank_0_end_last(world);
  const double start_s = now_s();
  MPI_Finalize();
  return now_s() - start_s;
}

inline void start(Probe& probe) {
#ifndef HOPSCOPE_SMPI  // where thousands of ranks share one process
  detail::connections_before_mpi() = detail::tcp_connections();
#endif
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(detail::end_on_error, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  MPI_Errhandler_free(&handler);

  const Comm world = Comm::world();
  const std::string library = detail::version_line("");
  const char* launched = std::getenv("HOPSCOPE_RANKS");
  if (launched != nullptr && std::to_string(world.size()) != launched) {
    throw std::runtime_error("the launcher started " + std::string(launched) + " ranks but MPI sees " +
                             std::to_string(world.size()) +
                             ": the launcher belongs to another MPI than this plugin's (" + library +
                             "), or srun needs --mpi=pmi2 or --mpi=pmix");
  }
  if (world.rank() == 0)
    probe.fact("mpi", {{"library", library}, {"device", detail::version_line("Device")}});
}

// Makes a plugin an MPI one: MPI is started before its own `start` and ended after its `stop`.
inline Plugin with_mpi(Plugin plugin) {
  plugin.flags |= HS_PLUGIN_MPI;
  plugin.start = [own = std::move(plugin.start)](Probe& probe) {
    start(probe);
    if (own) own(probe);
  };
  plugin.stop = [own = std::move(plugin.stop)](Probe& probe) {
    if (own) own(probe);
    const bool is_rank_0 = Comm::world().rank() == 0;
    const double time_s = finish();
    if (is_rank_0) probe.fact("shutdown", {{"time_s", time_s}});
  };
  return plugin;
}

}  // namespace hopscope::mpi
