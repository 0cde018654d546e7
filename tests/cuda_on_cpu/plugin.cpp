#include "plugin.hpp"

namespace {

hopscope::Plugin on_cpu() {
  hopscope::Plugin plugin = hopscope::gpu::declaration();
  plugin.name = "cuda_on_cpu";
  plugin.flags |= HS_PLUGIN_SIMULATED;
  return plugin;
}

}  // namespace

HOPSCOPE_PLUGIN(on_cpu())
