// collective.best_algorithm: where a run offers replacements for a collective, which one wins at
// each size, and how each grows with the rank count.
#include "analysis/rule.hpp"
#include "analysis/scaling.hpp"

namespace hopscope {

Diagnosis best_algorithm(const Result& result) {
  Diagnosis diagnosis;
  for (const Run* run : timed_subjects(result)) {
    Figures rivals = collective_times(*run);
    std::erase_if(rivals, [](const Measurement* m) { return !m->details.has("drop_in"); });
    if (rivals.empty()) continue;
    const double ranks =
        ranks_of(*std::ranges::max(rivals, {}, [](const Measurement* m) { return ranks_of(*m); }));
    std::vector<Figures> points;
    for (const Measurement* m : rivals) {
      if (ranks_of(*m) != ranks) continue;
      const auto same =
          std::ranges::find_if(points, [&](const Figures& point) { return point.front()->at == m->at; });
      (same == points.end() ? points.emplace_back() : *same).push_back(m);
    }
    Finding finding{
        .id = "collective.best_algorithm",
        .confidence = Confidence::likely,
        .summary = fmt::format("The fastest algorithm at {} ranks in run {}:", grouped(ranks), run->name),
        .at = {{"ranks", static_cast<int64_t>(ranks)}},
        .run = run->name};
    for (const Figures& point : points) {
      const auto library =
          std::ranges::find_if(point, [](const Measurement* m) { return !m->details.flag("drop_in"); });
      const Measurement* best = std::ranges::min(point, {}, &Measurement::value);
      if (point.size() < 2 || finding.evidence.size() >= 12) continue;
      const std::string gain =
          library == point.end() || (*library)->value < 1.1 * best->value
              ? ""
              : fmt::format(", {} faster than {}", times((*library)->value / best->value), (*library)->test);
      finding.evidence.push_back(fmt::format("{}: {}, {}{}", describe(best->at.without({"ranks"})),
                                             best->test, human_time(best->value), gain));
    }
    Strings growth;
    for (const Figures& sweep : rank_sweeps(*run)) {
      if (sweep.back()->at == points.front().front()->at)
        growth.push_back(fmt::format("{} {:.2f}", sweep.back()->test, growth_of(sweep)));
    }
    if (!growth.empty()) {
      finding.evidence.push_back(fmt::format("Growth at {}, as the power of the rank count (1 is linear): {}",
                                             describe(points.front().front()->at.without({"ranks"})),
                                             join(growth)));
    }
    if (!finding.evidence.empty()) diagnosis.findings.push_back(std::move(finding));
  }
  return diagnosis;
}

}  // namespace hopscope
