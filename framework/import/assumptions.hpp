// What the files do not say, from --assume.
#pragma once

#include "result/result.hpp"

namespace hopscope {

// Each is KEY=VALUE. Throws InputError.
Object read_assumptions(const Strings& written);
// Gives imported figures the coordinates that they lack.
void apply_assumptions(Result& result);

}  // namespace hopscope
