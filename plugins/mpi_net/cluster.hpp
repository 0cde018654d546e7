// The ranks of the job by host, and the way to set some of them to work while the rest sleep.
#pragma once

#include "schedule.hpp"

#include <hopscope/mpi.hpp>
#include <hopscope/placement.hpp>

namespace hopscope::net {

struct Host {
  std::string name;
  std::vector<int> ranks;
};

class Cluster {
 public:
  // Collective. Throws Skip if the traffic would not cross a network stack, and then names the
  // user's settings of MPI's transports.
  Cluster(const Probe& probe, const std::string& users_settings);

  // With one host these are two halves of its ranks, under one name.
  [[nodiscard]] const std::vector<Host>& hosts() const { return hosts_; }
  [[nodiscard]] const Host& host(int index) const { return hosts_[static_cast<size_t>(index)]; }
  [[nodiscard]] Fields link(int src, int dst) const {
    return {{"path", path_}, {"src", host(src).name}, {"dst", host(dst).name}};
  }
  [[nodiscard]] bool is_loopback() const { return path_ == std::string_view("loopback"); }
  [[nodiscard]] uint64_t cache_bytes() const { return hopscope::cache_bytes(cpus_); }
  [[nodiscard]] std::vector<Pairs> waves(const Pairs& pairs) const {
    return waves_of(pairs, machine_of_, cpus_of_);
  }

  // Collective. Each list of ranks becomes a communicator, in that order, with a CPU for each rank.
  // `work` gets it and the list's index.
  void with_groups(const std::vector<std::vector<int>>& groups,
                   const std::function<void(const mpi::Comm&, size_t)>& work) const;
  // The same for the first ranks of pairs of hosts.
  void with_pairs(const Pairs& pairs, const std::function<void(const mpi::Comm&, const Pair&)>& work) const;

 private:
  void find_hosts();
  // False if the traffic goes through shared memory.
  bool find_transport(const Probe& probe);

  mpi::Comm world_ = mpi::Comm::world();
  Topology topology_;
  Cpus cpus_;
  std::vector<Host> hosts_;
  std::vector<int> machine_of_rank_;
  std::vector<int> machine_of_;  // by host
  std::vector<int> cpus_of_;     // by host
  const char* path_ = "net";
};

void all_pairs(const Probe& probe, const Cluster& cluster);

}  // namespace hopscope::net
