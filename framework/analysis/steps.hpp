// The steps in a result's size sweeps, with what the figures themselves say of their causes.
#pragma once

#include "result/result.hpp"

namespace hopscope {

struct SeenStep {
  const Run* run;
  const Measurement* below;  // the last figure before it
  const Measurement* above;  // the first after it
  double expected_s;         // at `above`
  double jump;
  double added_s;  // these three: see Step
  double lasting;
  size_t points_after;
  Severity severity = Severity::info;
  Strings causes = {};  // most likely first
  Strings evidence = {};
  Strings also_in = {};  // other sweeps with the same step

  // Ties experiments to the step that they are about.
  [[nodiscard]] std::string id() const;
};

struct StepSurvey {
  std::vector<SeenStep> steps;  // one for each cause and size, gravest first
  size_t sweeps = 0;
};

StepSurvey survey_steps(const Result& result);

}  // namespace hopscope
