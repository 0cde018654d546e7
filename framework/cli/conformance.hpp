#pragma once

#include "config/catalog.hpp"
#include "config/site.hpp"
#include "report/console.hpp"

namespace hopscope {

// What a vendor runs before shipping: checks a plugin's file and declaration, then runs its tests
// briefly, with `settings` as PARAMETER=VALUE. Prints a line for each check, and returns whether all passed.
bool check_plugin(const Console& console, const Path& library, const Strings& settings, const Site& site,
                  const Catalog& catalog);

}  // namespace hopscope
