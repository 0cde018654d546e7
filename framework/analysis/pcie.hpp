#pragma once

#include "common/value.hpp"

namespace hopscope {

// Whether a "pcie_link" fact shows a link below its capability. An idle GPU lowers its generation to
// save power, so that counts only under load; it does not lower its width.
inline bool is_degraded(const Object& link) {
  const auto below = [&](std::string_view now, std::string_view most) {
    return link.number(now) && link.number(most) && link.number(now) < link.number(most);
  };
  return below("width", "max_width") || (link.flag("under_load") && below("generation", "max_generation"));
}

}  // namespace hopscope
