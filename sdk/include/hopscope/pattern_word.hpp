// One word of the test data in pattern.hpp. It stands alone in C++17, for nvcc.
#pragma once

#include <cstdint>

namespace hopscope {

// constexpr, so that GPU kernels can call it too. Both steps are bijections: no two positions of
// one seed hold the same word, and two seeds differ at every position.
constexpr uint64_t pattern_word(uint64_t seed, uint64_t index) {
  const uint64_t product = (index + 1 + seed * 0xD1B54A32D192ED03ULL) * 0x9E3779B97F4A7C15ULL;
  return product ^ (product >> 29);
}

}  // namespace hopscope
