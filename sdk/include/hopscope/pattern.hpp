// Test data in which every word depends on its position and on a seed, so that a flipped bit, a
// shifted block and the data of an earlier transfer all show.
#pragma once

#include <hopscope/pattern_word.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

namespace hopscope {

// `first_word` is the position of `data` in the pattern, in 8-byte words.
inline void fill_pattern(std::span<std::byte> data, uint64_t seed, uint64_t first_word = 0) {
  const size_t words = data.size() / 8;
  for (size_t i = 0; i < words; ++i) {
    const uint64_t word = pattern_word(seed, first_word + i);
    std::memcpy(data.data() + 8 * i, &word, 8);
  }
  const uint64_t last = pattern_word(seed, first_word + words);
  if (data.size() % 8 != 0) std::memcpy(data.data() + 8 * words, &last, data.size() % 8);
}

// The offset of the first byte that is not what fill_pattern wrote.
inline std::optional<size_t> find_mismatch(std::span<const std::byte> data, uint64_t seed,
                                           uint64_t first_word = 0) {
  size_t word = 0;
  for (; word < data.size() / 8; ++word) {
    const uint64_t expected = pattern_word(seed, first_word + word);
    if (std::memcmp(data.data() + 8 * word, &expected, 8) != 0) break;
  }
  const uint64_t expected = pattern_word(seed, first_word + word);
  const auto expected_bytes = std::as_bytes(std::span(&expected, 1));
  for (size_t offset = 8 * word; offset < std::min(data.size(), 8 * word + 8); ++offset) {
    if (data[offset] != expected_bytes[offset % 8]) return offset;
  }
  return std::nullopt;
}

}  // namespace hopscope
