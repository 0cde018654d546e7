// A complete probe in C++: how fast does memset fill a buffer?
#include <hopscope/pages.hpp>
#include <hopscope/plugin.hpp>

#include <algorithm>
#include <cstring>

static void fill(hopscope::Probe& probe) {
  for (const size_t size : probe.list<size_t>("sizes")) {
    probe.require_memory(size);
    const hopscope::Pages buffer(size);
    const hopscope::Fields at{{"bytes", size}};
    const auto samples =
        probe.sample(hopscope::repeat([&] { hopscope::keep(std::memset(buffer.data(), 0x5A, size)); }));
    if (probe.verify() && std::ranges::count(buffer.bytes(), std::byte{0x5A}) != std::ssize(buffer.bytes())) {
      probe.corrupt(at, "memset left a wrong byte");
      continue;
    }
    probe.report({.metric = "bandwidth",
                  .work = static_cast<double>(size),
                  .at = at,
                  .operation = HS_OPERATION_MEMORY_ACCESS},
                 samples);
  }
}

HOPSCOPE_PLUGIN({
    .name = "memset",
    .version = "1.0",
    .description = "Bandwidth of the C library's memset",
    .tests = {{"fill", "Fill one buffer again and again", fill}},
    .params = {{"sizes", HS_PARAM_SIZE, "4KiB..64MiB", "Buffer sizes", true, "1B"}},
})
