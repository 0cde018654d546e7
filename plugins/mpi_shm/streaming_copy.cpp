#include "streaming_copy.hpp"

#include <cstdint>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "streaming_copy.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace hopscope::shm::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

void copy(std::byte* dst, const std::byte* src, size_t size_bytes) {
  const hn::CappedTag<uint64_t, 8> d;
  const size_t step = hn::Lanes(d) * sizeof(uint64_t);
  size_t done = 0;
#pragma GCC unroll 4
  for (; done + step <= size_bytes; done += step) {
    hn::Stream(hn::LoadU(d, reinterpret_cast<const uint64_t*>(src + done)), d,
               reinterpret_cast<uint64_t*>(dst + done));
  }
  std::memcpy(dst + done, src + done, size_bytes - done);
  hwy::FlushStream();
}

}  // namespace hopscope::shm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopscope::shm {

HWY_EXPORT(copy);

void streaming_copy(std::byte* dst, const std::byte* src, size_t size_bytes) {
  HWY_DYNAMIC_DISPATCH(copy)(dst, src, size_bytes);
}

}  // namespace hopscope::shm
#endif
