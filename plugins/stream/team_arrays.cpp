#include "team_arrays.hpp"

namespace hopscope::stream {
namespace {

// Small whole numbers, so that every result is exact, with or without fused multiply-add.
double b_at(size_t i) { return static_cast<double>(static_cast<int>(i & 0xFFFF) + 1); }
double c_at(size_t i) { return static_cast<double>(static_cast<int>(i >> 3 & 0xFFFFF) + 2); }

template <class Expected>
bool all_equal(const Arrays& arrays, Expected expected) {
  size_t wrong = 0;
  for (size_t i = 0; i < arrays.elements; ++i) wrong += arrays.a[i] != expected(i) ? 1 : 0;
  return wrong == 0;
}

}  // namespace

void fill_inputs(const Arrays& arrays) {
  for (size_t i = 0; i < arrays.elements; ++i) {
    arrays.b[i] = b_at(i);
    arrays.c[i] = c_at(i);
  }
}

bool holds_result(Kernel kernel, const Arrays& arrays, double sum) {
  switch (kernel) {
    case Kernel::copy: return all_equal(arrays, [](size_t i) { return b_at(i); });
    case Kernel::scale: return all_equal(arrays, [](size_t i) { return kScalar * b_at(i); });
    case Kernel::add: return all_equal(arrays, [](size_t i) { return b_at(i) + c_at(i); });
    case Kernel::triad: return all_equal(arrays, [](size_t i) { return b_at(i) + kScalar * c_at(i); });
    case Kernel::write: return all_equal(arrays, [](size_t /*i*/) { return kScalar; });
    case Kernel::read: break;
  }
  const auto up_to = [](size_t count) { return count * (count + 1) / 2; };
  return sum ==
         static_cast<double>((arrays.elements >> 16) * up_to(0x10000) + up_to(arrays.elements & 0xFFFF));
}

TeamArrays::TeamArrays(const Topology& topology, const Layout& layout, size_t array_bytes, Pages::Huge huge)
    : team_(topology, layout.cpus), parts_(team_.size()) {
  const size_t elements =
      round_up(std::max<size_t>(1, array_bytes / sizeof(double) / team_.size()), kBlockElements);
  // Arrays a whole number of pages apart would fall on the same cache sets and memory banks, and a
  // load would seem to depend on the store before it.
  constexpr size_t kSkewBytes = 1024 + 256 + 64;
  const size_t stride_bytes = round_up(elements * sizeof(double), 4096) + kSkewBytes;
  team_.run([&](size_t member) {
    Part& part = parts_[member];
    part.pages = Pages(3 * stride_bytes, huge);
    if (layout.memory_node) topology.bind_memory(part.pages.bytes(), *layout.memory_node);
    const auto array = [&](size_t index) {
      return reinterpret_cast<double*>(part.pages.data() + index * stride_bytes);
    };
    part.arrays = {array(0), array(1), array(2), elements};
    fill_inputs(part.arrays);
  });
}

void TeamArrays::reset() {
  team_.run(
      [&](size_t member) { std::fill_n(parts_[member].arrays.a, parts_[member].arrays.elements, 0.0); });
}

double TeamArrays::time(Kernel kernel, bool streaming, uint64_t passes) {
  const std::function<void(size_t)> work = [&](size_t member) {
    parts_[member].sum = run_kernel(kernel, streaming, parts_[member].arrays, passes);
  };
  const double start_s = now_s();
  team_.run(work);
  return now_s() - start_s;
}

bool TeamArrays::is_right(Kernel kernel) {
  std::atomic<bool> right = true;
  team_.run([&](size_t member) {
    if (!holds_result(kernel, parts_[member].arrays, parts_[member].sum)) right = false;
  });
  return right;
}

}  // namespace hopscope::stream
