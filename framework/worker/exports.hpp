#pragma once

#include "common/files.hpp"
#include "common/text.hpp"

namespace hopscope {

// The dynamic symbols that a shared library defines. Call it only on one that has loaded.
Strings exported_symbols(const Path& library);

}  // namespace hopscope
