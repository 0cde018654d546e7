#include "kernels.hpp"

#include <hopscope/probe.hpp>

// Highway compiles what follows once for each instruction set, by including this file again.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace hopscope::stream::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<double, kBlockElements / 4>;

template <Kernel kKernel>
HWY_INLINE auto compute(const double* b, const double* c) {
  const Tag d;
  if constexpr (kKernel == Kernel::copy) return hn::Load(d, b);
  if constexpr (kKernel == Kernel::scale) return hn::Mul(hn::Set(d, kScalar), hn::Load(d, b));
  if constexpr (kKernel == Kernel::add) return hn::Add(hn::Load(d, b), hn::Load(d, c));
  if constexpr (kKernel == Kernel::triad)
    return hn::MulAdd(hn::Set(d, kScalar), hn::Load(d, c), hn::Load(d, b));
  if constexpr (kKernel == Kernel::write) return hn::Set(d, kScalar);
}

template <Kernel kKernel, bool kStreaming>
void store_pass(const Arrays arrays) {
  const Tag d;
  const size_t lanes = hn::Lanes(d);
  for (size_t i = 0; i < arrays.elements; i += 4 * lanes) {
#pragma GCC unroll 4
    for (size_t k = 0; k < 4; ++k) {
      const size_t at = i + k * lanes;
      auto value = compute<kKernel>(arrays.b + at, arrays.c + at);
      if constexpr (kStreaming) {
        hn::Stream(value, d, arrays.a + at);
      } else {
        hn::Store(value, d, arrays.a + at);
      }
    }
    // Without this the compiler turns the copy into a call of memcpy, which picks its own stores.
    asm volatile("" : : : "memory");
  }
  if constexpr (kStreaming) hwy::FlushStream();
}

// Four sums, so that the latency of an addition does not limit the loads.
double read_pass(const Arrays arrays) {
  const Tag d;
  const size_t lanes = hn::Lanes(d);
  auto first = hn::Zero(d);
  auto second = first;
  auto third = first;
  auto fourth = first;
  for (const double* b = arrays.b; b < arrays.b + arrays.elements; b += 4 * lanes) {
    first = hn::Add(first, hn::Load(d, b));
    second = hn::Add(second, hn::Load(d, b + lanes));
    third = hn::Add(third, hn::Load(d, b + 2 * lanes));
    fourth = hn::Add(fourth, hn::Load(d, b + 3 * lanes));
  }
  return hn::GetLane(hn::SumOfLanes(d, hn::Add(hn::Add(first, second), hn::Add(third, fourth))));
}

template <Kernel kKernel>
void store_passes(bool streaming, const Arrays& arrays, uint64_t passes) {
  for (uint64_t pass = 0; pass < passes; ++pass)
    streaming ? store_pass<kKernel, true>(arrays) : store_pass<kKernel, false>(arrays);
}

double run(Kernel kernel, bool streaming, const Arrays& arrays, uint64_t passes) {
  double sum = 0;
  switch (kernel) {
    case Kernel::copy: store_passes<Kernel::copy>(streaming, arrays, passes); break;
    case Kernel::scale: store_passes<Kernel::scale>(streaming, arrays, passes); break;
    case Kernel::add: store_passes<Kernel::add>(streaming, arrays, passes); break;
    case Kernel::triad: store_passes<Kernel::triad>(streaming, arrays, passes); break;
    case Kernel::write: store_passes<Kernel::write>(streaming, arrays, passes); break;
    case Kernel::read:
      for (uint64_t pass = 0; pass < passes; ++pass) keep(sum = read_pass(arrays));
  }
  return sum;
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace hopscope::stream::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hopscope::stream {

HWY_EXPORT(run);
HWY_EXPORT(target_name);

double run_kernel(Kernel kernel, bool streaming, const Arrays& arrays, uint64_t passes) {
  return HWY_DYNAMIC_DISPATCH(run)(kernel, streaming, arrays, passes);
}

const char* instruction_set() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace hopscope::stream
#endif
