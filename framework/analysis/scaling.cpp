#include "analysis/scaling.hpp"

#include <cmath>

namespace hopscope {

Figures collective_times(const Run& run) {
  Figures figures;
  for (const Measurement& m : run.measurements) {
    if (m.conventions.operation == Operation::collective && m.metric == "latency" && m.value > 0)
      figures.push_back(&m);
  }
  return figures;
}

std::vector<Figures> rank_sweeps(const Run& run) {
  const auto ranks = [](const Measurement* m) { return ranks_of(*m); };
  std::vector<Figures> sweeps = group_by(collective_times(run), {"ranks"});
  for (Figures& sweep : sweeps) {
    std::erase_if(sweep, [&](const Measurement* m) { return ranks(m) < 2; });
    std::ranges::stable_sort(sweep, {}, ranks);
    sweep.erase(std::unique(sweep.begin(), sweep.end(),
                            [&](const Measurement* a, const Measurement* b) { return ranks(a) == ranks(b); }),
                sweep.end());
  }
  std::erase_if(sweeps, [](const Figures& sweep) { return sweep.size() < 2; });
  return sweeps;
}

double growth_of(const Figures& sweep) {
  const Measurement& middle = *sweep[(sweep.size() - 1) / 2];
  return std::log(sweep.back()->value / middle.value) / std::log(ranks_of(*sweep.back()) / ranks_of(middle));
}

std::string sweep_name(const Measurement& figure) {
  return describe(figure, figure.at.without({"ranks", "buffers"}));
}

}  // namespace hopscope
