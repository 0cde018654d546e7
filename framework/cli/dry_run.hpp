#pragma once

#include "plan/plan.hpp"
#include "report/console.hpp"

namespace hopscope {

// Contacts no host, so the node types of others are known only where their names decide them.
void print_plan(const Console& console, const Description& description, const Site& site,
                const Launcher& launcher);

}  // namespace hopscope
