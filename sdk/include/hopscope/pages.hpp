// Memory straight from the kernel, untouched until its first use.
#pragma once

#include <sys/mman.h>
#include <sys/resource.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <system_error>
#include <utility>

namespace hopscope {

constexpr size_t round_up(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

// Bypasses malloc, whose thresholds move with every large block that it frees.
class Pages {
 public:
  enum class Huge : uint8_t {
    system,  // whatever an application's buffer would get
    ask      // transparent huge pages, where the system grants them
  };

  Pages() = default;
  explicit Pages(size_t size_bytes, Huge huge = Huge::system) {
    constexpr size_t kHugePageBytes = size_t{2} << 20;
    const size_t alignment = huge == Huge::ask ? kHugePageBytes : 1;
    const size_t length = round_up(size_bytes, alignment) + alignment;
    void* address = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address == MAP_FAILED) {
      throw std::system_error(errno, std::generic_category(),
                              "cannot map " + std::to_string(size_bytes) + " bytes");
    }
    if (huge == Huge::ask) madvise(address, length, MADV_HUGEPAGE);
    mapping_ = {static_cast<std::byte*>(address), length};
    const auto start = reinterpret_cast<uintptr_t>(address);
    bytes_ = mapping_.subspan(round_up(start, alignment) - start, size_bytes);
  }
  Pages(Pages&& other) noexcept { *this = std::move(other); }
  Pages& operator=(Pages&& other) noexcept {
    std::swap(mapping_, other.mapping_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Pages() {
    if (!mapping_.empty()) munmap(mapping_.data(), mapping_.size());
  }

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  [[nodiscard]] std::byte* data() const { return bytes_.data(); }
  [[nodiscard]] size_t size() const { return bytes_.size(); }

 private:
  std::span<std::byte> mapping_;
  std::span<std::byte> bytes_;
};

// Page faults of this process so far.
inline int64_t page_faults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

}  // namespace hopscope
