// Chooses the plots for a run, and the one that shows a finding.
#pragma once

#include "report/plots.hpp"

namespace hopscope {

class Gallery {
 public:
  Gallery(const Result& result, const Run& run) : result_(result), run_(run), views_(views_of(run)) {}

  // Each a <figure>.
  [[nodiscard]] std::string all_plots() const;
  [[nodiscard]] std::string plot_for(const Finding& finding) const;
  // This run's curves over those of an earlier one.
  [[nodiscard]] std::string overlays(const Gallery& before) const;

 private:
  using Curves = std::vector<const Curve*>;

  [[nodiscard]] std::vector<Curves> curves_by_plot() const;
  [[nodiscard]] std::string figure(const std::string& plot, const std::string& caption) const;
  [[nodiscard]] std::string curves(const Curves& curves, const Gallery* before = nullptr) const;
  [[nodiscard]] std::string matrix(const Matrix& matrix, const std::vector<Link>& marked) const;
  [[nodiscard]] std::string bars(Figures figures) const;

  const Result& result_;
  const Run& run_;
  Views views_;
};

}  // namespace hopscope
