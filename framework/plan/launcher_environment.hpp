#pragma once

#include "plan/launcher.hpp"

namespace hopscope {

// This process's environment, less what would mislead the launcher or its tasks, plus what it needs.
Object launcher_environment(const Launch& launch, const Launcher& launcher);

// The part of that which a worker should have, if its launcher does not pass it on.
Object exported_part(const Object& environment);

}  // namespace hopscope
