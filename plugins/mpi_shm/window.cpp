#include "window.hpp"

#include "streaming_copy.hpp"

#include <hopscope/pages.hpp>
#include <hopscope/pattern.hpp>
#include <hopscope/team.hpp>

#include <array>
#include <filesystem>

namespace hopscope::shm {
namespace {

constexpr size_t kPageBytes = 4096;

// A segment on each of two ranks, in one epoch that lasts as long as the window.
class Window {
 public:
  Window(const mpi::Comm& pair, size_t segment_bytes) : pair_(pair) {
    // Touching a page past a full /dev/shm is a bus error, and containers often have just 64 MiB.
    std::error_code error;
    if (const auto space = std::filesystem::space("/dev/shm", error);
        !error && space.available < 2 * (segment_bytes + kPageBytes)) {
      throw std::runtime_error("refused: the window needs " + std::to_string(2 * segment_bytes >> 20) +
                               " MiB and /dev/shm has " + std::to_string(space.available >> 20) + " MiB");
    }
    void* own = nullptr;
    MPI_Win_allocate_shared(static_cast<MPI_Aint>(segment_bytes + kPageBytes), 1, MPI_INFO_NULL, pair.get(),
                            &own, &window_);
    for (const int rank : {0, 1}) {
      MPI_Aint size = 0;
      int unit = 0;
      std::byte* base = nullptr;
      MPI_Win_shared_query(window_, rank, &size, &unit, static_cast<void*>(&base));
      const auto address = reinterpret_cast<uintptr_t>(base);
      segments_.at(static_cast<size_t>(rank)) = {base + (round_up(address, kPageBytes) - address),
                                                 segment_bytes};
    }
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window_);
  }
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window() {
    if (std::uncaught_exceptions() > 0) return;  // freeing is collective
    MPI_Win_unlock_all(window_);
    MPI_Win_free(&window_);
  }

  [[nodiscard]] std::span<std::byte> segment(int rank) const {
    return segments_.at(static_cast<size_t>(rank));
  }

  // Makes each rank's stores visible to the other.
  void synchronise() const {
    MPI_Win_sync(window_);
    pair_.barrier();
    MPI_Win_sync(window_);
  }

 private:
  const mpi::Comm& pair_;
  MPI_Win window_ = MPI_WIN_NULL;
  std::array<std::span<std::byte>, 2> segments_;
};

// Carries one thread's share from rank 0 to rank 1, in chunks that stay in the cache.
struct Ring {
  static constexpr size_t kChunkBytes = 128 << 10;
  static constexpr size_t kChunks = 4;

  void send(std::span<const std::byte> data) {
    for (size_t offset = 0; offset < data.size(); offset += kChunkBytes) {
      const uint64_t chunk = written.load(std::memory_order_relaxed);
      spin_until([&] { return chunk - taken.load(std::memory_order_acquire) < kChunks; });
      std::memcpy(chunks.at(chunk % kChunks).data(), &data[offset],
                  std::min(kChunkBytes, data.size() - offset));
      written.store(chunk + 1, std::memory_order_release);
    }
  }

  template <class Copy>
  void receive(std::span<std::byte> data, Copy copy) {
    for (size_t offset = 0; offset < data.size(); offset += kChunkBytes) {
      const uint64_t chunk = taken.load(std::memory_order_relaxed);
      spin_until([&] { return written.load(std::memory_order_acquire) > chunk; });
      copy(&data[offset], chunks.at(chunk % kChunks).data(), std::min(kChunkBytes, data.size() - offset));
      taken.store(chunk + 1, std::memory_order_release);
    }
  }

  alignas(128) std::atomic<uint64_t> written{0};
  alignas(128) std::atomic<uint64_t> taken{0};
  alignas(128) std::array<std::array<std::byte, kChunkBytes>, kChunks> chunks{};
};

// Part `index` of `count`, cut at cache lines.
std::span<std::byte> share(std::span<std::byte> whole, size_t index, size_t count) {
  const size_t length = round_up((whole.size() + count - 1) / count, 64);
  const size_t offset = std::min(index * length, whole.size());
  return whole.subspan(offset, std::min(length, whole.size() - offset));
}

class WindowCopy {
 public:
  WindowCopy(const Probe& probe, const mpi::Comm& pair, const Topology& topology, const Cpus& own_cores,
             uint64_t cache_bytes)
      : probe_(probe),
        pair_(pair),
        topology_(topology),
        team_(topology, own_cores),
        cache_bytes_(cache_bytes) {}

  // Both ends live in the window, so it takes one copy, which all cores of both ranks share.
  void in_window(size_t size_bytes) {
    const Window window(pair_, size_bytes);
    const auto own = window.segment(pair_.rank());
    measure("in_window", window, own, [&](size_t member) {
      const size_t index = static_cast<size_t>(pair_.rank()) * team_.size() + member;
      const auto from = share(window.segment(0), index, 2 * team_.size());
      copier(size_bytes)(share(window.segment(1), index, 2 * team_.size()).data(), from.data(), from.size());
    });
  }

  // Both ends are private, so it takes a copy in and a copy out, which overlap.
  void through_window(size_t size_bytes) {
    const Window window(pair_, team_.size() * sizeof(Ring));
    auto* rings = reinterpret_cast<Ring*>(window.segment(1).data());
    if (pair_.rank() == 1) team_.run([&](size_t member) { new (rings + member) Ring; });
    const Pages own(size_bytes);
    measure("private", window, own.bytes(), [&](size_t member) {
      const auto part = share(own.bytes(), member, team_.size());
      pair_.rank() == 0 ? rings[member].send(part) : rings[member].receive(part, copier(size_bytes));
    });
  }

 private:
  using Copier = void (*)(std::byte*, const std::byte*, size_t);

  // Streaming stores pay once source and destination no longer fit the cache together.
  [[nodiscard]] Copier copier(size_t size_bytes) const {
    if (2 * size_bytes > cache_bytes_) return streaming_copy;
    return [](std::byte* dst, const std::byte* src, size_t size) { std::memcpy(dst, src, size); };
  }

  // `own` is the source on rank 0 and the destination on rank 1.
  void measure(const char* data, const Window& window, std::span<std::byte> own,
               const std::function<void(size_t)>& move) {
    team_.run([&](size_t member) {
      const auto part = share(own, member, team_.size());
      fill_pattern(part, static_cast<uint64_t>(pair_.rank()),
                   static_cast<uint64_t>(part.data() - own.data()) / 8);
    });
    window.synchronise();
    const Samples samples = probe_.sample(pair_.together(repeat([&] {
      team_.run(move);
      window.synchronise();
    })));

    const Fields at{{"path", "window"}, {"data", data}, {"bytes", own.size()}, {"threads", 2 * team_.size()}};
    std::array<char, 64> nodes{};
    topology_.memory_location(own.first(std::min<size_t>(own.size(), 64 << 20)))
        .copy(nodes.data(), nodes.size() - 1);
    const auto nodes_by_rank = pair_.all_gather(nodes);
    if (pair_.rank() == 0) return;
    if (const auto wrong = probe_.verify() ? find_mismatch(own, 0) : std::nullopt) {
      return probe_.corrupt(at, "byte " + std::to_string(*wrong) + " arrived wrong");
    }
    probe_.report(
        {.metric = "bandwidth",
         .work = static_cast<double>(own.size()),
         .at = at,
         .details = {{"source_numa", nodes_by_rank[0].data()}, {"destination_numa", nodes_by_rank[1].data()}},
         .operation = HS_OPERATION_MEMORY_COPY,
         .ranks = HS_RANKS_SLOWEST},
        samples);
  }

  const Probe& probe_;
  const mpi::Comm& pair_;
  const Topology& topology_;
  Team team_;
  uint64_t cache_bytes_;
};

}  // namespace

void measure_window(const Probe& probe, const mpi::Comm& pair, const Topology& topology, const Cpus& cores) {
  const auto half = std::ssize(cores) / 2;
  const auto first = cores.begin() + pair.rank() * half;
  WindowCopy copy(probe, pair, topology, {first, first + half}, cache_bytes(cores));
  for (const std::string& data : probe.list<std::string>("window_data")) {
    for (const size_t size_bytes : probe.list<size_t>("sizes")) {
      if (size_bytes == 0) continue;
      pair.barrier();  // the other rank has freed the last size's memory
      probe.require_memory(2 * size_bytes);
      pair.barrier();
      data == "in_window" ? copy.in_window(size_bytes) : copy.through_window(size_bytes);
    }
  }
}

}  // namespace hopscope::shm
