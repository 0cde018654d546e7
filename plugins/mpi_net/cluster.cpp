#include "cluster.hpp"

#include <hopscope/ranks.hpp>
#include <hopscope/transport.hpp>

namespace hopscope::net {

Cluster::Cluster(const Probe& probe, const std::string& users_settings) {
  find_hosts();
  if (std::ranges::any_of(hosts_, [&](const Host& host) { return host.ranks.front() == world_.rank(); })) {
    for (const mpi::Interface& nic : mpi::interfaces()) {
      if (nic.rate > 0)
        probe.fact("nic", {{"name", nic.name}, {"protocol", nic.protocol}, {"rate", nic.rate}});
    }
  }
  if (!find_transport(probe)) {
    throw Skip(
        "the ranks are on one machine and this MPI moves their data through shared memory, which is no "
        "network; name two real hosts" +
        (users_settings.empty() ? "" : ", or change " + users_settings));
  }
  with_pairs({{0, 1}},
             [&](const mpi::Comm& pair, const Pair& /*ends*/) { mpi::record_eager_limit(probe, pair); });
}

void Cluster::find_hosts() {
  const mpi::Comm machine = mpi::same_machine(world_);
  cpus_ = mpi::compact(mpi::job_cpus(machine, topology_));
  struct Place {
    std::array<char, 256> name;
    int machine;
    int cpus;
  };
  Place own{{}, static_cast<int>(-machine.max(-world_.rank())), static_cast<int>(cpus_.size())};
  if (const char* name = std::getenv("HOPSCOPE_HOST"))
    std::string_view(name).copy(own.name.data(), own.name.size() - 1);
  const std::vector<Place> places = world_.all_gather(own);
  std::map<std::string, size_t> index_of;
  for (const Place& place : places) {
    const auto [entry, is_new] = index_of.try_emplace(place.name.data(), hosts_.size());
    if (is_new) hosts_.push_back({entry->first, {}});
    hosts_[entry->second].ranks.push_back(static_cast<int>(machine_of_rank_.size()));
    machine_of_rank_.push_back(place.machine);
  }
  if (hosts_.size() == 1) {
    path_ = "loopback";
    const Host whole = hosts_.front();
    const auto middle = whole.ranks.begin() + std::ssize(whole.ranks) / 2;
    hosts_ = {{whole.name, {whole.ranks.begin(), middle}}, {whole.name, {middle, whole.ranks.end()}}};
  }
  for (const Host& host : hosts_) {
    machine_of_.push_back(places[static_cast<size_t>(host.ranks.front())].machine);
    cpus_of_.push_back(places[static_cast<size_t>(host.ranks.front())].cpus);
  }
}

bool Cluster::find_transport(const Probe& probe) {
  bool bypassed = false;
  const int count = static_cast<int>(hosts_.size());
  // With an odd count, one host sits out the first round.
  for (int round = 0; round < 1 + count % 2; ++round) {
    for (const Pairs& wave : waves(pairs_in_round(count, round))) {
      with_pairs(wave, [&](const mpi::Comm& pair, const Pair& ends) {
        const bool one_machine =
            machine_of_[static_cast<size_t>(ends.first)] == machine_of_[static_cast<size_t>(ends.second)];
        mpi::record_binding(probe, pair.split(one_machine ? 0 : pair.rank()), topology_, cpus_);
        for (const int sender : {0, 1}) {
          const auto interface = mpi::interface_in_use(pair, sender);
          if (pair.rank() != sender) continue;
          mpi::record_transport(probe, path_, interface);
          bypassed |= one_machine && !interface;
        }
      });
    }
  }
  return world_.max(bypassed ? 1.0 : 0.0) == 0;
}

void Cluster::with_groups(const std::vector<std::vector<int>>& groups,
                          const std::function<void(const mpi::Comm&, size_t)>& work) const {
  const auto machine_of = [&](int rank) { return machine_of_rank_[static_cast<size_t>(rank)]; };
  size_t cpus_taken = 0;
  for (size_t group = 0; group < groups.size(); ++group) {
    for (const int rank : groups[group]) {
      if (rank == world_.rank()) {
        topology_.bind(cpus_[cpus_taken % cpus_.size()]);
        work(world_.subset(groups[group]), group);
      }
      if (machine_of(rank) == machine_of(world_.rank())) ++cpus_taken;
    }
  }
  world_.quiet_barrier();
}

void Cluster::with_pairs(const Pairs& pairs,
                         const std::function<void(const mpi::Comm&, const Pair&)>& work) const {
  std::vector<std::vector<int>> groups;
  for (const auto& [first, second] : pairs)
    groups.push_back({host(first).ranks.front(), host(second).ranks.front()});
  with_groups(groups, [&](const mpi::Comm& pair, size_t index) { work(pair, pairs[index]); });
}

}  // namespace hopscope::net
