// Finds how MPI's messages really travel, by watching them. That works for any MPI library, whatever it
// was asked to do.
#pragma once

#include <hopscope/interfaces.hpp>
#include <hopscope/mpi.hpp>
#include <hopscope/pages.hpp>

#include <chrono>
#include <optional>
#include <thread>
#include <vector>

namespace hopscope::mpi {
namespace detail {

inline std::vector<Interface> interfaces_once_refreshed(const std::vector<Interface>& known) {
  double wait_s = 0;
  for (const Interface& interface : known) wait_s = std::max(wait_s, interface.refresh_s);
  std::this_thread::sleep_for(std::chrono::duration<double>(wait_s));
  return interfaces();
}

// Whether rank 0's send ends before rank 1 has asked for the message.
inline bool is_sent_eagerly(const Comm& pair, std::byte* message, int size_bytes) {
  constexpr int kMessageTag = 1;
  // Both ranks keep MPI busy meanwhile, and these cannot overtake what is already on its way.
  const auto let_it_arrive = [&] {
    for (int round = 0; round < 4; ++round) pair.barrier();
  };
  int has_ended = 0;
  if (pair.rank() == 0) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(message, size_bytes, MPI_BYTE, 1, kMessageTag, pair.get(), &request);
    let_it_arrive();
    MPI_Test(&request, &has_ended, MPI_STATUS_IGNORE);
    MPI_Send(&has_ended, 1, MPI_INT, 1, 0, pair.get());
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    let_it_arrive();
    MPI_Recv(&has_ended, 1, MPI_INT, 0, 0, pair.get(), MPI_STATUS_IGNORE);
    MPI_Recv(message, size_bytes, MPI_BYTE, 0, kMessageTag, pair.get(), MPI_STATUS_IGNORE);
  }
  return has_ended != 0;
}

}  // namespace detail

// Rank `sender` of `pair` sends to the other, and learns which interface counted those bytes, if any.
inline std::optional<Interface> interface_in_use(const Comm& pair, int sender) {
  constexpr int kBytes = 1 << 20;
  const Pages message(kBytes);
  std::optional<Interface> found;
  std::vector<Interface> before;
  if (pair.rank() == sender) before = detail::interfaces_once_refreshed(interfaces());
  // Other traffic may match the amount once, but not three times running.
  for (int round = 0; round < 3; ++round) {
    if (pair.rank() != sender) {
      MPI_Recv(message.data(), kBytes, MPI_BYTE, sender, 0, pair.get(), MPI_STATUS_IGNORE);
      MPI_Send(nullptr, 0, MPI_BYTE, sender, 0, pair.get());
    } else {
      MPI_Send(message.data(), kBytes, MPI_BYTE, 1 - sender, 0, pair.get());
      MPI_Recv(nullptr, 0, MPI_BYTE, 1 - sender, 0, pair.get(), MPI_STATUS_IGNORE);
      std::vector<Interface> after = detail::interfaces_once_refreshed(before);
      const std::optional<Interface> carrier = carrier_of(kBytes, before, after);
      const bool agrees = carrier && (!found || found->protocol == carrier->protocol);
      found = agrees ? carrier : std::nullopt;
      before = std::move(after);
    }
    if (pair.max(found ? 1.0 : 0.0) == 0) break;
  }
  return found;
}

// `path` is "shm", "net" or "loopback": what the ranks' places allow.
inline void record_transport(const Probe& probe, const char* path,
                             const std::optional<Interface>& interface) {
  Fields fields{{"path", path}, {"protocol", interface ? interface->protocol : "unseen"}};
  if (interface)
    fields = fields +
             Fields{{"interface", interface->name}, {"rate", interface->rate}, {"rails", interface->rails}};
  probe.fact("transport", fields);
}

// Records the largest power of two that is sent without a rendezvous, looking no further than
// `most_bytes`. An investigation tells by it whether a setting has reached the library.
inline void record_eager_limit(const Probe& probe, const Comm& pair) {
  constexpr int kMostBytes = 1 << 20;
  const Pages message(kMostBytes);
  int limit_bytes = 0;
  for (int bytes = 8; bytes <= kMostBytes && detail::is_sent_eagerly(pair, message.data(), bytes); bytes *= 2)
    limit_bytes = bytes;
  if (pair.rank() == 0) probe.fact("eager_limit", {{"bytes", limit_bytes}, {"most_bytes", kMostBytes}});
}

}  // namespace hopscope::mpi
