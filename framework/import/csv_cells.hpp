#pragma once

#include "common/text.hpp"

namespace hopscope {

// The cells of one row, without the empty ones at the end, which spreadsheets add. A separator of ' '
// stands for columns that are aligned with spaces.
Strings cells_of(std::string_view text, char separator);

}  // namespace hopscope
