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

// The first file of one of these names in the folders of a variable such as PATH; empty if there is none.
Path find_in(const char* folders, const Strings& names);

}  // namespace hopscope
