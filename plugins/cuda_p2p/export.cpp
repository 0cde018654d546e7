#include "plugin.hpp"

HOPSCOPE_PLUGIN(hopscope::gpu::declaration())
