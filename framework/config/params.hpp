#pragma once

#include "config/entry.hpp"

namespace hopscope {

// Checks a [run.params] table against a plugin's manifest. Returns every declared parameter, and
// "tests", with sizes in bytes, durations in seconds and ranges written out.
Object read_params(const Entry& table, const Object& manifest);

// The names that read_params accepts.
Strings param_names(const Object& manifest);

// One or more values of a declared type; also for run keys that sweep.
Value read_declared(const Entry& entry, const Object& declaration);

}  // namespace hopscope
