#pragma once

#include "result/result.hpp"

namespace hopscope {

using Figures = std::vector<const Measurement*>;

Figures figures_of(const Run& run);

// Puts together the figures that are the same point but for the coordinates in `varying`. Groups
// and their members keep the order in which they first appear.
std::vector<Figures> group_by(const Figures& figures, std::initializer_list<std::string_view> varying);

std::vector<double> values_of(const Figures& figures);

}  // namespace hopscope
