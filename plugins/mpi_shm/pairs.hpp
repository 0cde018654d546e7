// Which two CPUs a pair of ranks runs on.
#pragma once

#include <hopscope/fields.hpp>
#include <hopscope/placement.hpp>

#include <optional>

namespace hopscope::shm {

struct PairPlace {
  std::optional<std::pair<Cpu, Cpu>> cpus;  // none: left to the scheduler
  Fields at;
};

// "nearest", "unbound", "matrix" or one of relation()'s names. None if the CPUs have no such pair.
// A matrix has both orders of each two cores only if `directed`.
inline std::vector<PairPlace> pair_places(const Cpus& cpus, const std::string& placement, bool directed) {
  if (placement == "unbound") return {{std::nullopt, {{"placement", placement}}}};
  const Cpus cores = one_per_core(cpus);
  if (placement == "nearest" && cores.size() == 1)
    return {{std::pair(cpus.front(), cpus.back()), {{"placement", "same_core"}}}};
  std::vector<PairPlace> places;
  for (const Cpu& a : cores) {
    for (const Cpu& b : placement == "same_core" ? cpus : cores) {
      if (a.id == b.id) continue;
      if (placement == "nearest" || placement == relation(a, b))
        return {{std::pair(a, b), {{"placement", relation(a, b)}}}};
      if (placement != "matrix" || (!directed && a.id > b.id)) continue;
      places.push_back({std::pair(a, b),
                        {{"src", "core" + std::to_string(a.id)},
                         {"dst", "core" + std::to_string(b.id)},
                         {"link_class", relation(a, b)}}});
    }
  }
  return places;
}

}  // namespace hopscope::shm
