// This process's environment variables.
#pragma once

#include "common/files.hpp"
#include "common/value.hpp"

namespace hopscope {

// Empty if it is not set.
std::string variable(const char* name);
// All of them, sorted by name.
Object own_environment();

// Whether a name matches one of the patterns, in which * stands for any text.
bool matches_any(const std::string& name, const Strings& patterns);
Object without_matching(const Object& variables, const Strings& patterns);

// The folders in a variable such as PATH.
std::vector<Path> folders_in(const char* name);

}  // namespace hopscope
