#pragma once

#include "common/value.hpp"

#include <hopscope/abi.h>

#include <string>

namespace hopscope {

// Loads a plugin for the rest of the process's life. Throws InputError with the precise reason.
hs_plugin load_plugin(const std::string& path);

// The plugin's declaration, as the host reads it from the manifest.
Object manifest_of(const hs_plugin& plugin);

}  // namespace hopscope
