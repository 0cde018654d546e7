// STREAM's three arrays, as one part for each thread of a team.
#pragma once

#include "kernels.hpp"
#include "layout.hpp"

#include <hopscope/pages.hpp>
#include <hopscope/team.hpp>

namespace hopscope::stream {

class TeamArrays {
 public:
  // Each thread allocates and first touches its own part.
  TeamArrays(const Topology& topology, const Layout& layout, size_t array_bytes, Pages::Huge huge);

  [[nodiscard]] size_t array_bytes() const {
    return parts_.size() * parts_.front().arrays.elements * sizeof(double);
  }

  // Overwrites what kernels write, so that an earlier result cannot pass for the next.
  void reset();
  // From the threads' common start until the last has finished.
  double time(Kernel kernel, bool streaming, uint64_t passes);
  // Whether every element is what the latest kernel should have made it.
  bool is_right(Kernel kernel);

 private:
  struct alignas(128) Part {
    Pages pages;
    Arrays arrays{};
    double sum = 0;
  };

  Team team_;
  std::vector<Part> parts_;
};

bool holds_result(Kernel kernel, const Arrays& arrays, double sum);
void fill_inputs(const Arrays& arrays);

}  // namespace hopscope::stream
