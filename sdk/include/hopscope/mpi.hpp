// MPI for probes: start-up, communicators that free themselves, and loops that all ranks sample
// together. MPI's default error handler ends the job, so return codes need no checks.
#pragma once

#include <hopscope/plugin.hpp>

#include <mpi.h>
#include <unistd.h>

#include <chrono>
#include <climits>
#include <cstdlib>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace hopscope::mpi {

class Comm {
 public:
  static Comm world() { return Comm(MPI_COMM_WORLD); }
  Comm(Comm&& other) noexcept
      : comm_(std::exchange(other.comm_, MPI_COMM_NULL)), rank_(other.rank_), size_(other.size_) {}
  Comm& operator=(Comm&&) = delete;
  ~Comm() {
    // Freeing is collective, and a rank that is unwinding is alone.
    if (comm_ != MPI_COMM_NULL && comm_ != MPI_COMM_WORLD && std::uncaught_exceptions() == 0)
      MPI_Comm_free(&comm_);
  }

  [[nodiscard]] MPI_Comm get() const { return comm_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  // False on the ranks that a split left out.
  explicit operator bool() const { return comm_ != MPI_COMM_NULL; }

  // Ranks of one colour form a communicator, in the order of `key`; MPI_UNDEFINED joins none.
  [[nodiscard]] Comm split(int colour, int key = 0) const {
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(comm_, colour, key, &part);
    return Comm(part);
  }
  [[nodiscard]] Comm first(int count) const { return split(rank_ < count ? 0 : MPI_UNDEFINED); }
  // These ranks, in this order. Only they call it.
  [[nodiscard]] Comm subset(const std::vector<int>& ranks) const {
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Group chosen = MPI_GROUP_NULL;
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_group(comm_, &all);
    MPI_Group_incl(all, static_cast<int>(ranks.size()), ranks.data(), &chosen);
    MPI_Comm_create_group(comm_, chosen, 0, &part);
    MPI_Group_free(&chosen);
    MPI_Group_free(&all);
    return Comm(part);
  }

  void barrier() const { MPI_Barrier(comm_); }

  // A barrier that sleeps, so that waiting ranks leave the cores to those that measure.
  void quiet_barrier() const {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(comm_, &request);
    constexpr std::chrono::microseconds kLongestNap{2000};
    std::chrono::microseconds nap{20};
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
      std::this_thread::sleep_for(nap);
      nap = std::min(2 * nap, kLongestNap);
    }
  }

  void max(std::span<double> values) const {
    MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE, MPI_MAX, comm_);
  }
  [[nodiscard]] double max(double value) const {
    max({&value, 1});
    return value;
  }
  [[nodiscard]] double sum(double value) const {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, comm_);
    return value;
  }

  // Every rank's value, by rank. T must be trivially copyable.
  template <class T>
  [[nodiscard]] std::vector<T> all_gather(const T& value) const {
    std::vector<T> all(static_cast<size_t>(size_));
    MPI_Allgather(&value, sizeof(T), MPI_BYTE, all.data(), sizeof(T), MPI_BYTE, comm_);
    return all;
  }

  // A loop for all ranks to sample together. A sample is the slowest rank's time.
  [[nodiscard]] Loop together(Loop loop) const {
    loop.max_over_ranks = [this](std::span<double> values) { max(values); };
    loop.now = [] { return MPI_Wtime(); };
    return loop;
  }

 private:
  explicit Comm(MPI_Comm comm) : comm_(comm) {
    if (comm == MPI_COMM_NULL) return;
    MPI_Comm_rank(comm, &rank_);
    MPI_Comm_size(comm, &size_);
  }

  MPI_Comm comm_;
  int rank_ = -1;
  int size_ = 0;
};

// A count and a type for any number of bytes. Past INT_MAX it is a derived type, since MPI 3
// libraries lack the large-count calls.
class Bytes {
 public:
  explicit Bytes(size_t size_bytes) : count_(static_cast<int>(size_bytes)) {
    if (size_bytes <= INT_MAX) return;
    constexpr size_t kBlockBytes = size_t{1} << 30;
    MPI_Datatype block = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(kBlockBytes, MPI_BYTE, &block);
    const size_t rest_bytes = size_bytes % kBlockBytes;
    const std::vector<int> counts{static_cast<int>(size_bytes / kBlockBytes), static_cast<int>(rest_bytes)};
    const std::vector<MPI_Aint> offsets{0, static_cast<MPI_Aint>(size_bytes - rest_bytes)};
    const std::vector<MPI_Datatype> types{block, MPI_BYTE};
    MPI_Type_create_struct(2, counts.data(), offsets.data(), types.data(), &type_);
    MPI_Type_commit(&type_);
    MPI_Type_free(&block);
    count_ = 1;
  }
  Bytes(const Bytes&) = delete;
  Bytes& operator=(const Bytes&) = delete;
  ~Bytes() {
    if (type_ != MPI_BYTE) MPI_Type_free(&type_);
  }

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] MPI_Datatype type() const { return type_; }

 private:
  int count_;
  MPI_Datatype type_ = MPI_BYTE;
};

inline std::string library_version() {
  std::string version(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(version.data(), &length);
  return version;
}

// In MPICH on UCX, a rank that has closed its connections stops answering, and over TCP a peer that
// closes later then waits for it for ever (pmodels/mpich pull request 6596). If every connection has
// just carried a message each way, and no rank starts closing while another is still receiving, each
// has to wait for the other.
inline void finish() {
  const Comm world = Comm::world();
  const auto variable = [](const char* name) {
    return std::string(std::getenv(name) != nullptr ? std::getenv(name) : "");
  };
  const bool over_tcp = variable("UCX_TLS").find("tcp") != std::string::npos ||
                        (variable("HOPSCOPE_HOSTS") != "1" && access("/dev/infiniband", F_OK) != 0);
  if (library_version().find("ch4:ucx") != std::string::npos && world.max(over_tcp ? 1.0 : 0.0) > 0) {
    for (int shift = 1; shift < world.size(); ++shift) {
      MPI_Sendrecv(nullptr, 0, MPI_BYTE, (world.rank() + shift) % world.size(), 0, nullptr, 0, MPI_BYTE,
                   (world.rank() + world.size() - shift) % world.size(), 0, world.get(), MPI_STATUS_IGNORE);
    }
    world.quiet_barrier();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  MPI_Finalize();
}

inline void start(Probe& probe) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  const Comm world = Comm::world();
  const std::string version = library_version();
  // The line that `label` starts, without runs of white space.
  const auto line = [&](size_t label) {
    std::string out;
    for (size_t i = label; i < version.size() && version[i] != '\n' && version[i] != '\0'; ++i) {
      const char c = version[i] == '\t' ? ' ' : version[i];
      if (c != ' ' || !out.ends_with(' ')) out += c;
    }
    return out;
  };
  const char* launched = std::getenv("HOPSCOPE_RANKS");
  if (launched != nullptr && std::to_string(world.size()) != launched) {
    throw std::runtime_error("the launcher started " + std::string(launched) + " ranks but MPI sees " +
                             std::to_string(world.size()) +
                             ": the launcher belongs to another MPI than this plugin's (" + line(0) +
                             "), or srun needs --mpi=pmi2 or --mpi=pmix");
  }
  if (world.rank() == 0)
    probe.fact("mpi", {{"library", line(0)}, {"device", line(version.find("MPICH Device"))}});
}

// Makes a plugin an MPI one: MPI is started before its own `start` and ended after its `stop`.
inline Plugin with_mpi(Plugin plugin) {
  plugin.flags |= HS_PLUGIN_MPI;
  plugin.start = [own = std::move(plugin.start)](Probe& probe) {
    start(probe);
    if (own) own(probe);
  };
  plugin.stop = [own = std::move(plugin.stop)](Probe& probe) {
    if (own) own(probe);
    finish();
  };
  return plugin;
}

}  // namespace hopscope::mpi
