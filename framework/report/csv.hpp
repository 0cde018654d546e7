#pragma once

#include "result/result.hpp"

#include <iosfwd>

namespace hopscope {

// One row for each measurement, and a column for each coordinate.
void write_csv(std::ostream& out, const Result& result);

}  // namespace hopscope
