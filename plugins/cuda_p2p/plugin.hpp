#pragma once

#include <hopscope/plugin.hpp>

namespace hopscope::gpu {

// The plugin, on whichever driver is linked with it.
Plugin declaration();

}  // namespace hopscope::gpu
