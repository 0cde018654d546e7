#pragma once

#include <cstddef>

namespace hopscope::shm {

// memcpy with stores that bypass the cache, whatever the size. `dst` starts on a cache line.
void streaming_copy(std::byte* dst, const std::byte* src, size_t size_bytes);

}  // namespace hopscope::shm
