#pragma once

#include "result/result.hpp"

namespace hopscope {

// Runs keep their names where they can; experiments follow the runs that they are about.
void merge(Result from, Result& into);

}  // namespace hopscope
