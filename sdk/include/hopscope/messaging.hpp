// The point-to-point kernels, for any pairs of ranks on any path. They time what OSU's do.
#pragma once

#include <hopscope/message_buffers.hpp>
#include <hopscope/mpi.hpp>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

namespace hopscope::mpi {

enum class Kernel : uint8_t {
  pingpong,  // one message each way in turn
  stream,    // a window of messages from the even rank, then one short reply
  exchange   // a window each way at once
};

struct Traffic {
  Kernel kernel = Kernel::pingpong;
  size_t size_bytes = 0;
  std::string buffers = "reused";  // see MessageBuffers
  size_t max_window = 64;
  uint64_t cache_bytes = uint64_t{256} << 20;  // what rotating buffers must exceed
  int ranks_on_node = 2;                       // of those that take part: they share one memory limit
  const char* rate_metric = "bandwidth";       // or "rate", for messages a second

  // Beyond 16 MiB in flight, a longer window only takes longer: the reply's cost is long hidden.
  [[nodiscard]] size_t window() const {
    constexpr size_t kMostInFlightBytes = size_t{16} << 20;
    if (kernel == Kernel::pingpong) return 1;
    return std::clamp<size_t>(kMostInFlightBytes / std::max<size_t>(size_bytes, 1), 1, max_window);
  }
};

namespace detail {

class Pair {
 public:
  Pair(const Comm& comm, const Traffic& traffic, MessageBuffers& buffers)
      : comm_(comm.get()),
        peer_(comm.rank() ^ 1),
        leads_(comm.rank() % 2 == 0),
        kernel_(traffic.kernel),
        window_(traffic.window()),
        bytes_(traffic.size_bytes),
        buffers_(buffers) {
    requests_.reserve(2 * window_);
  }

  // Only the even rank sees an iteration from its start to its end, so only its time counts.
  double time(uint64_t iterations) {
    const double start_s = MPI_Wtime();
    for (uint64_t i = 0; i < iterations; ++i) {
      if (kernel_ == Kernel::pingpong) {
        pingpong();
      } else {
        window();
      }
    }
    return leads_ ? MPI_Wtime() - start_s : 0;
  }

 private:
  void pingpong() {
    if (leads_) MPI_Send(buffers_.next_outgoing(), bytes_.count(), bytes_.type(), peer_, 0, comm_);
    MPI_Recv(buffers_.next_incoming(), bytes_.count(), bytes_.type(), peer_, 0, comm_, MPI_STATUS_IGNORE);
    if (!leads_) MPI_Send(buffers_.next_outgoing(), bytes_.count(), bytes_.type(), peer_, 0, comm_);
  }

  void window() {
    const bool both = kernel_ == Kernel::exchange;
    requests_.clear();
    for (size_t i = 0; (both || !leads_) && i < window_; ++i) {
      MPI_Irecv(buffers_.next_incoming(), bytes_.count(), bytes_.type(), peer_, 0, comm_,
                &requests_.emplace_back());
    }
    for (size_t i = 0; (both || leads_) && i < window_; ++i) {
      MPI_Isend(buffers_.next_outgoing(), bytes_.count(), bytes_.type(), peer_, 0, comm_,
                &requests_.emplace_back());
    }
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    if (both) return;
    if (leads_) {
      MPI_Recv(nullptr, 0, MPI_BYTE, peer_, 1, comm_, MPI_STATUS_IGNORE);
    } else {
      MPI_Send(nullptr, 0, MPI_BYTE, peer_, 1, comm_);
    }
  }

  MPI_Comm comm_;
  int peer_;
  bool leads_;
  Kernel kernel_;
  size_t window_;
  Bytes bytes_;
  MessageBuffers& buffers_;
  std::vector<MPI_Request> requests_;
};

inline Point describe(const Traffic& traffic, int pairs) {
  if (traffic.kernel == Kernel::pingpong)
    return {.metric = "latency", .work = 2, .operation = HS_OPERATION_MESSAGE};
  const bool both = traffic.kernel == Kernel::exchange;
  const double messages = static_cast<double>(traffic.window()) * pairs * (both ? 2 : 1);
  const bool counts_bytes = std::string_view(traffic.rate_metric) == "bandwidth";
  return {.metric = traffic.rate_metric,
          .work = counts_bytes ? messages * static_cast<double>(traffic.size_bytes) : messages,
          .details = {{"window", traffic.window()}},
          .operation = HS_OPERATION_MESSAGE,
          .counting = both ? uint32_t{HS_COUNT_BOTH_DIRECTIONS} : 0,
          .ranks = pairs > 1 ? HS_RANKS_SLOWEST : HS_RANKS_NONE};
}

}  // namespace detail

// Measures and verifies one point, with ranks 0 and 1, 2 and 3, and so on as pairs that all work at
// once. Rank 0 reports it at `at`, the size and the buffer mode. Returns the median figure on every
// rank, or 0 if the data arrived wrong.
inline double measure_traffic(const Probe& probe, const Comm& comm, const Traffic& traffic,
                              const Fields& at) {
  if (comm.size() % 2 != 0)
    throw std::invalid_argument("measure_traffic needs pairs of ranks, and got " +
                                std::to_string(comm.size()));
  MessageBuffers buffers(traffic.buffers, traffic.size_bytes, traffic.window(), traffic.cache_bytes);
  // Reading the limits takes longer than sampling a small point, and small points cannot matter.
  if (buffers.memory_bytes() > (uint64_t{8} << 20)) {
    probe.require_memory(buffers.memory_bytes() * static_cast<uint64_t>(traffic.ranks_on_node));
    comm.barrier();  // or one rank's pages would count against the other's check
  }
  const auto seed = [&](int rank) { return (traffic.size_bytes << 20) + static_cast<uint64_t>(rank); };
  buffers.prepare(seed(comm.rank()));
  detail::Pair pair(comm, traffic, buffers);
  comm.barrier();

  // Faults are counted in the last batch alone, after any warm-up.
  int64_t faults = 0;
  uint64_t messages = 0;
  const Samples samples = probe.sample(comm.together({[&](uint64_t iterations) {
    const int64_t faults_before = page_faults();
    const uint64_t received_before = buffers.received();
    const double time_s = pair.time(iterations);
    faults = page_faults() - faults_before;
    messages = buffers.received() - received_before;
    return time_s;
  }}));

  Point point = detail::describe(traffic, comm.size() / 2);
  point.at = at + Fields{{"bytes", traffic.size_bytes}, {"buffers", traffic.buffers}};
  const double all_faults = comm.sum(static_cast<double>(faults));
  point.details.emplace_back("page_faults_per_message", all_faults / comm.sum(static_cast<double>(messages)));
  const auto wrong = probe.verify() ? buffers.find_corruption(seed(comm.rank() ^ 1)) : std::nullopt;
  if (wrong) probe.corrupt(point.at, "byte " + std::to_string(*wrong) + " of a message arrived wrong");
  if (comm.max(wrong ? 1.0 : 0.0) > 0) return 0;
  if (comm.rank() == 0) probe.report(point, samples);
  return traffic.kernel == Kernel::pingpong ? samples.median / point.work : point.work / samples.median;
}

// The parameters that sweep_traffic and Traffic take from a run description.
constexpr Param kSizesParam{"sizes", HS_PARAM_SIZE, "1B..4MiB", "Message sizes", true, "0B"};
constexpr Param kBuffersParam{
    "buffers", HS_PARAM_TEXT,
    "reused",  "fresh: malloc and free for each message; rotating: a pool beyond the cache",
    true,      nullptr,
    nullptr,   "reused,fresh,rotating"};
constexpr Param kWindowParam{
    "window", HS_PARAM_INTEGER, "64", "Messages in flight, up to 16 MiB in all", false, "1", "4096"};

// measure_traffic at each size, for each value of the `buffers` parameter.
inline void sweep_traffic(const Probe& probe, const Comm& comm, Traffic traffic,
                          const std::vector<size_t>& sizes, const Fields& at) {
  for (const std::string& buffers : probe.list<std::string>("buffers")) {
    for (const size_t size_bytes : sizes) {
      traffic.buffers = buffers;
      traffic.size_bytes = size_bytes;
      if (size_bytes > 0 || traffic.kernel == Kernel::pingpong) measure_traffic(probe, comm, traffic, at);
    }
  }
}

}  // namespace hopscope::mpi
