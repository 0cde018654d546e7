// The network interfaces and RDMA ports of this host, and which of them carried a known amount of data.
#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hopscope::mpi {

struct Interface {
  std::string name;      // of several rails: their names, joined by +
  std::string protocol;  // "tcp" or "rdma"
  double rate = 0;       // in B/s, of the fastest rail; 0 if unknown
  double sent_bytes = 0;
  int rails = 1;
  bool is_stacked = false;        // a bond, bridge or VLAN, which counts what those below it do
  bool counts_only_rdma = false;  // an InfiniBand port's counter takes in IP traffic too
  double refresh_s = 0;           // how old the count may be
};

namespace detail {

using Path = std::filesystem::path;

// 0 if the file is missing, or says that the number is unknown.
inline double number_in(const Path& file) {
  double value = 0;
  std::ifstream(file) >> value;
  return std::max(0.0, value);
}

inline std::vector<Path> entries_of(const Path& folder) {
  std::error_code ignored;
  std::vector<Path> entries(std::filesystem::directory_iterator(folder, ignored), {});
  std::ranges::sort(entries);
  return entries;
}

// RoCE's packets hold a power of two from 256 to 4,096 bytes: the most that the Ethernet device has room for.
inline double roce_packet_bytes(const Path& port, const Path& classes) {
  constexpr double kHeaderBytes = 80;
  std::string device;
  std::ifstream(port / "gid_attrs/ndevs/0") >> device;
  const double room_bytes = number_in(classes / "net" / device / "mtu") - kHeaderBytes;
  double bytes = 4096;
  while (bytes > 256 && bytes > room_bytes) bytes /= 2;
  return bytes;
}

// Each driver names its own counters.
inline double bytes_by_driver(const Path& port, const Path& classes) {
  const Path counters = port / "hw_counters";
  const double bytes = number_in(counters / "tx_bytes") +  // efa, bnxt_re
                       number_in(counters / "ip4OutOctets") + number_in(counters / "ip6OutOctets");  // irdma
  return bytes > 0 ? bytes : number_in(counters / "sent_pkts") * roce_packet_bytes(port, classes);   // rxe
}

// The rate reads "100 Gb/sec (4X EDR)".
inline Interface rdma_port(const Path& device, const Path& port, const Path& classes) {
  Interface rdma{device.filename().string() + ":" + port.filename().string(), "rdma",
                 number_in(port / "rate") * 1e9 / 8};
  std::error_code ignored;
  if (std::filesystem::exists(port / "counters/port_xmit_data", ignored)) {
    rdma.sent_bytes = 4 * number_in(port / "counters/port_xmit_data");  // it counts words
    return rdma;
  }
  rdma.sent_bytes = bytes_by_driver(port, classes);
  rdma.counts_only_rdma = true;
  // The kernel keeps a driver's counts for `lifespan` milliseconds, by a clock that ticks every 10 ms or
  // less.
  rdma.refresh_s = 1e-3 * number_in(port / "hw_counters/lifespan") + 0.01;
  return rdma;
}

// Of interfaces whose `sent_bytes` is what they sent meanwhile.
inline std::optional<Interface> carrier_among(std::vector<Interface> senders, std::string_view protocol,
                                              double bytes) {
  // Headers and acknowledgements come on top, and a slower rail may take a little. Much more is other
  // traffic.
  const auto is_whole = [&](const Interface& one) {
    return one.sent_bytes > 0.8 * bytes && one.sent_bytes < 1.5 * bytes;
  };
  constexpr double kLeastRailShare = 1.0 / 32;
  std::erase_if(senders, [&](const Interface& one) {
    return one.protocol != protocol || one.sent_bytes < kLeastRailShare * bytes;
  });
  std::ranges::stable_sort(senders, std::greater{}, &Interface::rate);
  if (const auto alone = std::ranges::find_if(senders, is_whole); alone != senders.end()) return *alone;

  std::erase_if(senders, [](const Interface& one) { return one.is_stacked; });
  if (senders.empty()) return std::nullopt;
  Interface together = senders.front();
  for (auto rail = senders.begin() + 1; rail != senders.end(); ++rail) {
    together.name += "+" + rail->name;
    together.sent_bytes += rail->sent_bytes;
    ++together.rails;
  }
  return is_whole(together) ? std::optional(together) : std::nullopt;
}

}  // namespace detail

// The interfaces that are up.
inline std::vector<Interface> interfaces(const std::filesystem::path& classes = "/sys/class") {
  using namespace detail;
  std::vector<Interface> out;
  for (const Path& device : entries_of(classes / "net")) {
    if (number_in(device / "carrier") != 1) continue;
    Interface& net =
        out.emplace_back(Interface{device.filename(), "tcp", number_in(device / "speed") * 1e6 / 8,
                                   number_in(device / "statistics/tx_bytes")});
    net.is_stacked = std::ranges::any_of(entries_of(device), [](const Path& entry) {
      return entry.filename().string().starts_with("lower_");
    });
  }
  for (const Path& device : entries_of(classes / "infiniband")) {
    for (const Path& port : entries_of(device / "ports")) {
      if (number_in(port / "state") == 4) out.push_back(rdma_port(device, port, classes));  // "4: ACTIVE"
    }
  }
  return out;
}

// The interface, or the rails together, that sent about `bytes` between two readings.
inline std::optional<Interface> carrier_of(double bytes, const std::vector<Interface>& before,
                                           std::vector<Interface> after) {
  for (Interface& one : after) {
    const auto earlier = std::ranges::find(before, one.name, &Interface::name);
    one.sent_bytes = earlier != before.end() ? one.sent_bytes - earlier->sent_bytes : 0;
  }
  const auto rdma = detail::carrier_among(after, "rdma", bytes);
  const auto tcp = detail::carrier_among(after, "tcp", bytes);
  // Both count TCP over InfiniBand, and both count RDMA that the kernel carries over Ethernet.
  return rdma && (!tcp || rdma->counts_only_rdma) ? rdma : tcp;
}

}  // namespace hopscope::mpi
