// Writes long lists with every core formatting.
#pragma once

#include <algorithm>
#include <deque>
#include <future>
#include <ostream>
#include <string>
#include <thread>
#include <vector>

namespace hopscope {

// `format(item, text)` appends an item to a text, and may be called from several threads at once.
template <class Item, class Format>
void write_in_blocks(std::ostream& out, const std::vector<Item>& items, Format format) {
  constexpr size_t kBlock = 4096;
  constexpr unsigned kMostThreads = 8;
  const auto block = [&](size_t first) {
    std::string text;
    for (size_t i = first; i < std::min(first + kBlock, items.size()); ++i) format(items[i], text);
    return text;
  };
  if (items.size() <= kBlock) return void(out << block(0));
  const unsigned threads = std::min(std::thread::hardware_concurrency(), kMostThreads);
  std::deque<std::future<std::string>> pending;
  for (size_t first = 0; first < items.size() || !pending.empty(); pending.pop_front()) {
    for (; first < items.size() && pending.size() <= threads; first += kBlock)
      pending.push_back(std::async(std::launch::async, block, first));
    out << pending.front().get();
  }
}

}  // namespace hopscope
