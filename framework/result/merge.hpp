#pragma once

#include "result/result.hpp"

namespace hopscope {

// The same runs from other hosts become part of those that are there. Others keep their names where
// they can, and experiments follow the runs that they are about.
void merge(Result from, Result& into);

}  // namespace hopscope
