// Sorts a result's figures into kinds, and finds those that lag their kind.
#pragma once

#include "result/result.hpp"

namespace hopscope {

struct Lag {
  const Run* run;
  const Measurement* figure;  // one of the kind, if an endpoint lags
  double value;
  double usual;
  std::string endpoint = {};   // empty if a single link lags
  std::string direction = {};  // of an endpoint: "sending", "receiving" or empty
  bool only_under_load = false;

  // How many times slower than usual.
  [[nodiscard]] double factor() const { return figure->higher_is_better ? usual / value : value / usual; }
};

struct LagSurvey {
  std::vector<Lag> lags;
  size_t links = 0;
  size_t hosts = 0;
};

LagSurvey survey_lags(const Result& result);

}  // namespace hopscope
