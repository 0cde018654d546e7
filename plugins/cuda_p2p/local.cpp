// Within each GPU's own memory.
#include "bench.hpp"

namespace hopscope::gpu {

void test_local(Bench& bench) {
  for (const Gpu& gpu : bench.working_gpus()) {
    for (const Engine engine : bench.engines()) {
      for (const size_t size_bytes : bench.local_sizes()) {
        if (bench.is_lost(gpu.id)) break;
        const Buffers buffers = bench.workspace().on_gpu(gpu.id);
        const Route route{
            {{"src", gpu.name}, {"dst", gpu.name}, {"path", "local"}, {"engine", name_of(engine)}},
            {{buffers.in, buffers.out, gpu.id, engine}}};
        if (!bench.bandwidth(route, size_bytes)) break;
      }
    }
  }
}

}  // namespace hopscope::gpu
