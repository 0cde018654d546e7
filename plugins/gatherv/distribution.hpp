// How many bytes each rank sends. Any rank can work out any other's without being told.
#pragma once

#include <hopscope/pattern_word.hpp>

#include <cstddef>
#include <string_view>

namespace hopscope::gatherv {

// Each distribution averages about `mean` over the ranks.
inline size_t block_bytes(std::string_view distribution, size_t mean, size_t rank, size_t ranks) {
  const uint64_t random = pattern_word(pattern_word(mean, rank), ranks) >> 16;
  if (distribution == "random") return random % (2 * mean + 1);
  if (distribution == "ramp") return (2 * mean * rank + (ranks - 1) / 2) / (ranks - 1);
  // One rank, as deep in a binomial tree as any, has half of everything.
  if (distribution == "spike") return mean / 2 + (rank == ranks - 1 ? (mean - mean / 2) * ranks : 0);
  if (distribution == "mostly_empty") {
    const size_t one_in = ranks < 16 ? ranks : 16;
    return rank % one_in == one_in - 1 ? one_in * mean : 0;
  }
  return mean;
}

}  // namespace hopscope::gatherv
