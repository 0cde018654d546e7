// Memory latency: loads of which each needs the one before it.
#pragma once

#include <hopscope/probe.hpp>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <span>
#include <vector>

namespace hopscope::stream {

// One cycle through all cache lines of some memory, in an order that no prefetcher can follow.
class Chase {
 public:
  static constexpr size_t kLineBytes = 64;

  explicit Chase(std::span<std::byte> memory)
      : lines_(reinterpret_cast<Line*>(memory.data())), order_(memory.size() / kLineBytes) {
    std::iota(order_.begin(), order_.end(), 0);
    std::shuffle(order_.begin(), order_.end(), std::mt19937_64(order_.size()));
    // Linking in the order of travel leaves the cache as a full lap would.
    for (size_t i = 0; i < order_.size(); ++i)
      lines_[order_[i]].next = &lines_[order_[i + 1 == order_.size() ? 0 : i + 1]];
    at_ = &lines_[order_.front()];
  }

  double time(uint64_t loads) {
    const Line* at = at_;
    const double start_s = now_s();
    for (uint64_t i = 0; i < loads; ++i) at = at->next;
    keep(at);
    const double time_s = now_s() - start_s;
    at_ = at;
    loads_ += loads;
    return time_s;
  }

  [[nodiscard]] bool is_on_course() const { return at_ == &lines_[order_[loads_ % order_.size()]]; }

 private:
  struct alignas(kLineBytes) Line {
    const Line* next;
  };

  Line* lines_;
  std::vector<size_t> order_;
  const Line* at_;
  uint64_t loads_ = 0;
};

}  // namespace hopscope::stream
