#pragma once

#include "common/files.hpp"

namespace hopscope {

// As root, throws InputError if another user could change or replace the file.
void check_trusted(const Path& path);

}  // namespace hopscope
