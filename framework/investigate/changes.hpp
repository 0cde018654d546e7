// The one-thing changes by which a suspected cause is tested.
#pragma once

#include "analysis/steps.hpp"
#include "config/description.hpp"

namespace hopscope {

struct Change {
  std::string cause = {};  // what it should remove; empty for the baseline
  Object env = {};         // null unsets one; a change of these alone is one that a user can adopt
  Object params = {};

  // "UCX_RNDV_THRESH=65536", "buffers = reused"
  [[nodiscard]] std::string text() const;
};

// Whether the run's plugin has a parameter that takes this word.
bool takes(const RunSpec& spec, std::string_view param, const std::string& word);

// For the likeliest causes first. `eager_setting` moves the eager limit past the step, or is empty.
std::vector<Change> changes_for(const SeenStep& step, const RunSpec& spec, const Result& result,
                                const Object& eager_setting);

// Settings of the same kind as a confirmed change that may serve a whole sweep better.
std::vector<Change> variations_of(const Change& change, const SeenStep& step);

// Undoes the run's variables that restrict MPI's transports; empty if it has none.
Change free_transports(const Run& run);

}  // namespace hopscope
