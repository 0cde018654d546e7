#include "plugin.hpp"

#include "bench.hpp"

namespace hopscope::gpu {

Plugin declaration() {
  // Never destroyed: the memory that it holds stays registered with CUDA until the process ends.
  static Bench* bench = nullptr;
  return {
      .name = "cuda_p2p",
      .version = HOPSCOPE_VERSION,
      .description = "NVIDIA GPUs: every peer, host and on-device path, verified",
      .tests = {{"peer", "Every ordered pair of GPUs, staged and direct", [](Probe&) { test_peer(*bench); }},
                {"host", "To and from host memory on each NUMA node", [](Probe&) { test_host(*bench); }},
                {"local", "Within each GPU's memory", [](Probe&) { test_local(*bench); }}},
      .params = {{"sizes", HS_PARAM_SIZE, "auto",
                  "Copy sizes; auto is 256 MiB, for local at least 16 times L2, cut to fit", true, "1B",
                  nullptr, "auto"},
                 {"variants", HS_PARAM_TEXT, "single,together,pageable,latency",
                  "single: bandwidth of each path alone; together: one to all, all to one, and all GPUs with "
                  "the host",
                  true, nullptr, nullptr, "single,together,pageable,latency"},
                 {"engines", HS_PARAM_TEXT, "copy,kernel", "The copy engine (cudaMemcpyAsync), a copy kernel",
                  true, nullptr, nullptr, "copy,kernel"},
                 {"traffic", HS_PARAM_TEXT, "one_way,two_way",
                  "two_way: each direction while the other is busy", true, nullptr, nullptr,
                  "one_way,two_way"},
                 {"access", HS_PARAM_TEXT, "write,read",
                  "Whether the source GPU pushes or the destination pulls", true, nullptr, nullptr,
                  "write,read"},
                 {"peer_access", HS_PARAM_TEXT, "off,on", "off: staged through host memory", true, nullptr,
                  nullptr, "off,on"},
                 {"hang_timeout", HS_PARAM_DURATION, "2s",
                  "How far past its slowest plausible time a copy counts as hung", false, "1ms"}},
      .check_available = [] { open_driver(); },
      .start = [](Probe& probe) { bench = new Bench(probe); },
  };
}

}  // namespace hopscope::gpu
