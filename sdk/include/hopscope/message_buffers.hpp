// The memory that messages leave from and arrive in.
#pragma once

#include <hopscope/pages.hpp>
#include <hopscope/pattern.hpp>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>
#include <optional>
#include <string_view>
#include <vector>

namespace hopscope {

// "reused": one send and one receive buffer, as in OSU's benchmarks.
// "rotating": each message takes the next part of a pool that is too large for the cache.
// "fresh": each message arrives in a block that is new from malloc, and that is freed afterwards.
class MessageBuffers {
 public:
  MessageBuffers(std::string_view mode, size_t size_bytes, size_t in_flight, uint64_t cache_bytes)
      : size_bytes_(size_bytes), stride_(round_up(std::max<size_t>(size_bytes, 1), kLineBytes)) {
    if (mode == "rotating") slots_ = std::max<size_t>(2, cache_bytes / stride_ + 1);
    if (mode == "fresh") blocks_.resize(in_flight);
  }

  [[nodiscard]] uint64_t memory_bytes() const {
    return (slots_ + (blocks_.empty() ? slots_ : blocks_.size())) * stride_;
  }

  // Allocates, touches every page and fills what will be sent.
  void prepare(uint64_t seed) {
    outgoing_ = Pages(slots_ * stride_);
    fill_pattern(outgoing_.bytes(), seed);
    if (!blocks_.empty()) return;
    incoming_ = Pages(slots_ * stride_);
    std::ranges::fill(incoming_.bytes(), std::byte{0});
  }

  const std::byte* next_outgoing() { return outgoing_.data() + advance(send_slot_) * stride_; }

  std::byte* next_incoming() {
    ++received_;
    if (blocks_.empty()) return incoming_.data() + advance(receive_slot_) * stride_;
    Block& block = blocks_[received_ % blocks_.size()];
    block.reset();
    block.reset(static_cast<std::byte*>(std::malloc(std::max<size_t>(size_bytes_, 1))));
    if (!block) throw std::bad_alloc();
    return block.get();
  }

  // Checks the latest message in every buffer against what the sender filled with `seed`.
  [[nodiscard]] std::optional<size_t> find_corruption(uint64_t seed) const {
    for (const Block& block : blocks_) {
      if (!block) continue;
      if (const auto offset = find_mismatch({block.get(), size_bytes_}, seed)) return offset;
    }
    for (size_t slot = 0; blocks_.empty() && slot < std::min<uint64_t>(slots_, received_); ++slot) {
      const auto message = incoming_.bytes().subspan(slot * stride_, size_bytes_);
      if (const auto offset = find_mismatch(message, seed, slot * stride_ / 8)) return offset;
    }
    return std::nullopt;
  }

  [[nodiscard]] uint64_t received() const { return received_; }

 private:
  static constexpr size_t kLineBytes = 64;
  struct Free {
    void operator()(std::byte* block) const { std::free(block); }
  };
  using Block = std::unique_ptr<std::byte, Free>;

  size_t advance(size_t& slot) const { return std::exchange(slot, slot + 1 == slots_ ? 0 : slot + 1); }

  size_t size_bytes_;
  size_t stride_;
  size_t slots_ = 1;
  size_t send_slot_ = 0;
  size_t receive_slot_ = 0;
  uint64_t received_ = 0;
  Pages outgoing_;
  Pages incoming_;
  std::vector<Block> blocks_;
};

}  // namespace hopscope
