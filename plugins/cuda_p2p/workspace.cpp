#include "workspace.hpp"

#include "chain.hpp"

#include <hopscope/pattern.hpp>

#include <future>

namespace hopscope::gpu {
namespace {

constexpr uint64_t kPoisonSeed = 0;
constexpr uint64_t kHostSeed = 1;

// One core fills or checks host memory far more slowly than the link moves it.
template <class Work>
auto in_parallel(std::span<std::byte> memory, Work work) {
  constexpr size_t kThreads = 8;
  const size_t share = round_up(memory.size() / kThreads + 1, size_t{4} << 20);
  std::vector<std::future<decltype(work(memory, size_t{}))>> parts;
  for (size_t offset = 0; offset < memory.size(); offset += share) {
    parts.push_back(std::async(std::launch::async, work,
                               memory.subspan(offset, std::min(share, memory.size() - offset)), offset));
  }
  return parts;
}

void fill_host(std::span<std::byte> memory, uint64_t seed) {
  for (auto& part : in_parallel(memory, [seed](std::span<std::byte> share, size_t offset) {
         fill_pattern(share, seed, offset / 8);
       }))
    part.get();
}

}  // namespace

Buffers Workspace::on_gpu(int gpu) {
  if (!gpus_.contains(gpu)) {
    const Buffers buffers{machine_.driver().allocate(gpu, gpu_bytes_),
                          machine_.driver().allocate(gpu, gpu_bytes_)};
    gpus_[gpu] = buffers;
  }
  return gpus_[gpu];
}

Memory Workspace::host_memory(size_t size_bytes, int numa, bool pinned,
                              const std::function<void(std::span<std::byte>)>& first_touch) {
  const Pages& pages = pages_.emplace_back(size_bytes, pinned ? Pages::Huge::ask : Pages::Huge::system);
  machine_.topology().bind_memory(pages.bytes(), numa);
  first_touch(pages.bytes());
  if (pinned) machine_.driver().pin(pages.bytes());
  return {pages.data(), size_bytes, kHost};
}

Buffers Workspace::on_host(const Probe& probe, const HostPlace& place) {
  if (!hosts_.contains(place)) {
    probe.require_memory(2 * host_bytes_);
    const auto filled = [&](uint64_t seed) {
      return host_memory(host_bytes_, place.numa, place.pinned,
                         [seed](std::span<std::byte> memory) { fill_host(memory, seed); });
    };
    hosts_[place] = {filled(kHostSeed), filled(kPoisonSeed)};
  }
  return hosts_[place];
}

Memory Workspace::host_chain(int numa) {
  if (!chains_.contains(numa)) {
    chains_[numa] =
        host_memory(kChainBytes, numa, true, [](std::span<std::byte> memory) { write_chain(memory.data()); });
  }
  return chains_[numa];
}

// Refilling host memory would take longer than measuring it. So host sources keep their data, and
// it is the GPU's end of each copy that changes.
uint64_t Workspace::seed_of(const Memory& source) const {
  return source.gpu == kHost ? kHostSeed : (round_ << 16) + static_cast<uint64_t>(source.gpu);
}

void Workspace::prepare(std::span<const Copy> copies) {
  ++round_;
  for (const Copy& copy : copies) {
    if (copy.src.gpu != kHost) machine_.driver().fill(copy.src, seed_of(copy.src), timeout_s_);
    if (copy.dst.gpu != kHost) machine_.driver().fill(copy.dst, kPoisonSeed, timeout_s_);
  }
}

std::optional<size_t> Workspace::find_corruption(const Copy& copy) {
  const uint64_t seed = seed_of(copy.src);
  if (copy.dst.gpu != kHost) return machine_.driver().find_mismatch(copy.dst, seed, timeout_s_);
  auto parts = in_parallel({copy.dst.data, copy.dst.size}, [seed](std::span<std::byte> share, size_t offset) {
    const auto wrong = find_mismatch(share, seed, offset / 8);
    return wrong ? std::optional(offset + *wrong) : std::nullopt;
  });
  for (auto& part : parts) {
    if (const auto wrong = part.get()) return wrong;
  }
  return std::nullopt;
}

void Workspace::abandon(int gpu) {
  if (gpu == kHost) hosts_.clear();
  gpus_.erase(gpu);
}

}  // namespace hopscope::gpu
