// Communicators that free themselves, and loops that all ranks sample together. An error in an MPI call
// ends the job, so return codes need no checks.
#pragma once

#include <hopscope/probe.hpp>

#include <mpi.h>

#include <chrono>
#include <climits>
#include <span>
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

}  // namespace hopscope::mpi
