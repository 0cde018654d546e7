// What a site file adds to the runs of a description.
#pragma once

#include "config/description.hpp"

namespace hopscope {

// Gives the runs the node types and their limits. Throws InputError for a name that looks misspelt.
void apply_site(const Site& site, const Catalog& catalog, std::vector<RunSpec>& runs);

}  // namespace hopscope
