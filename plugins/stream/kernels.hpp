// STREAM's kernels, compiled for each vector instruction set and chosen at run time.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hopscope::stream {

enum class Kernel : uint8_t {
  copy,   // a = b
  scale,  // a = s * b
  add,    // a = b + c
  triad,  // a = b + s * c
  read,   // the sum of b
  write   // a = s
};

constexpr double kScalar = 3;
// Arrays start on a cache line and hold a multiple of this many elements.
constexpr size_t kBlockElements = 64;

struct Arrays {
  double* a;
  double* b;
  double* c;
  size_t elements;
};

// Runs `passes` times over the arrays. Streaming stores bypass the cache, so they do not first read
// the line that they replace. Returns the last pass's sum for `read`.
double run_kernel(Kernel kernel, bool streaming, const Arrays& arrays, uint64_t passes);

// Such as "AVX2".
const char* instruction_set();

}  // namespace hopscope::stream
