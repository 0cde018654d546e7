// Finds which network interface MPI's traffic really takes, by watching the kernel's byte counters.
// That works for any MPI library, whatever it was asked to do.
#pragma once

#include <hopscope/mpi.hpp>
#include <hopscope/pages.hpp>

#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace hopscope::mpi {

struct Interface {
  std::string name;
  std::string protocol;  // "tcp" or "rdma"
  double rate = 0;       // in B/s; 0 if unknown
  double sent_bytes = 0;
};

// The interfaces that are up.
inline std::vector<Interface> interfaces(const std::filesystem::path& classes = "/sys/class") {
  const auto number = [](const std::filesystem::path& file) {
    double value = 0;
    std::ifstream(file) >> value;
    return std::max(0.0, value);
  };
  std::vector<Interface> out;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(classes / "net", ignored)) {
    const auto& path = entry.path();
    if (number(path / "carrier") == 1)
      out.push_back(
          {path.filename(), "tcp", number(path / "speed") * 1e6 / 8, number(path / "statistics/tx_bytes")});
  }
  for (const auto& device : std::filesystem::directory_iterator(classes / "infiniband", ignored)) {
    for (const auto& entry : std::filesystem::directory_iterator(device.path() / "ports", ignored)) {
      // state is "4: ACTIVE", rate "100 Gb/sec (4X EDR)", and the counter is in units of 4 bytes.
      const auto& port = entry.path();
      if (number(port / "state") != 4) continue;
      out.push_back({device.path().filename().string() + ":" + port.filename().string(), "rdma",
                     number(port / "rate") * 1e9 / 8, 4 * number(port / "counters/port_xmit_data")});
    }
  }
  return out;
}

// Rank `sender` of `pair` sends to the other, and learns which interface counted those bytes, if any.
inline std::optional<Interface> interface_in_use(const Comm& pair, int sender) {
  constexpr int kBytes = 1 << 20;
  const Pages message(kBytes);
  std::map<std::string, Interface> candidates;
  // Other traffic may match the amount once, but not three times running.
  for (int round = 0; round < 3; ++round) {
    if (pair.rank() != sender) {
      MPI_Recv(message.data(), kBytes, MPI_BYTE, sender, 0, pair.get(), MPI_STATUS_IGNORE);
      MPI_Send(nullptr, 0, MPI_BYTE, sender, 0, pair.get());
    } else {
      if (round == 0) {
        for (const Interface& interface : interfaces()) candidates[interface.name] = interface;
      }
      MPI_Send(message.data(), kBytes, MPI_BYTE, 1 - sender, 0, pair.get());
      MPI_Recv(nullptr, 0, MPI_BYTE, 1 - sender, 0, pair.get(), MPI_STATUS_IGNORE);
      std::map<std::string, Interface> remaining;
      for (const Interface& after : interfaces()) {
        // A library may stripe a message over two rails.
        const double share = candidates.contains(after.name)
                                 ? (after.sent_bytes - candidates[after.name].sent_bytes) / kBytes
                                 : 0;
        if (share > 0.45 && share < 1.5) remaining[after.name] = after;
      }
      candidates = remaining;
    }
    if (pair.max(static_cast<double>(candidates.size())) == 0) break;
  }
  // A bond or a bridge counts what its member does; any of them tells the protocol.
  return candidates.empty() ? std::nullopt : std::optional(candidates.begin()->second);
}

// `path` is "shm", "net" or "loopback": what the ranks' places allow.
inline void record_transport(const Probe& probe, const char* path,
                             const std::optional<Interface>& interface) {
  Fields fields{{"path", path}, {"protocol", interface ? interface->protocol : "unseen"}};
  if (interface) fields = fields + Fields{{"interface", interface->name}, {"rate", interface->rate}};
  probe.fact("transport", fields);
}

}  // namespace hopscope::mpi
