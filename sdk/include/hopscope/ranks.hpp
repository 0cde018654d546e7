// Placing MPI ranks, and recording where they really are. Link with MPI and hwloc.
#pragma once

#include <hopscope/mpi.hpp>
#include <hopscope/placement.hpp>

#include <array>
#include <fstream>
#include <string>
#include <vector>

namespace hopscope::mpi {

// The ranks that run under this one's kernel, and so share its CPUs: those of its node, and of any
// container on it that calls itself another host.
inline Comm same_machine(const Comm& comm) {
  std::array<char, 40> own{};
  std::ifstream("/proc/sys/kernel/random/boot_id").read(own.data(), own.size());
  const auto all = comm.all_gather(own);
  return comm.split(static_cast<int>(std::ranges::find(all, own) - all.begin()));
}

// The CPUs that any rank of `node` was given: a launcher may have bound each to its own.
inline Cpus job_cpus(const Comm& node, const Topology& topology) {
  Cpus cpus = topology.all_cpus();
  constexpr size_t kMostCpus = 8192;
  std::vector<unsigned char> given(kMostCpus);
  for (const Cpu& cpu : topology.cpus()) given.at(static_cast<size_t>(cpu.id)) = 1;
  MPI_Allreduce(MPI_IN_PLACE, given.data(), kMostCpus, MPI_UNSIGNED_CHAR, MPI_MAX, node.get());
  std::erase_if(cpus, [&](const Cpu& cpu) { return given.at(static_cast<size_t>(cpu.id)) == 0; });
  return cpus;
}

// Neighbouring cores first, then their second hardware threads.
inline Cpus compact(const Cpus& cpus) {
  Cpus order = one_per_core(cpus);
  for (size_t i = 1; i < cpus.size(); ++i) {
    if (cpus[i].core == cpus[i - 1].core) order.push_back(cpus[i]);
  }
  return order;
}

// Records the binding of the ranks of `node`, which have `cpus` between them.
inline void record_binding(const Probe& probe, const Comm& node, const Topology& topology, const Cpus& cpus,
                           const Fields& at = {}) {
  std::array<char, 64> own{};
  topology.binding().copy(own.data(), own.size() - 1);
  std::string by_rank;
  for (const auto& binding : node.all_gather(own))
    by_rank.append(by_rank.empty() ? "" : " ").append(binding.data());
  if (node.rank() == 0)
    probe.fact("binding",
               at + Fields{{"ranks", node.size()}, {"cpus", cpus.size()}, {"cpus_by_rank", by_rank}});
}

}  // namespace hopscope::mpi
