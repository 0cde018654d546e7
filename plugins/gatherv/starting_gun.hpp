// Starts all ranks at one moment. A barrier will not do: ranks leave it as far apart as a small
// gather takes.
#pragma once

#include <hopscope/mpi.hpp>

#include <array>
#include <cmath>

namespace hopscope::gatherv {

class StartingGun {
 public:
  struct Times {
    double root_s;
    double mean_s;
  };

  explicit StartingGun(const mpi::Comm& comm) : comm_(comm) {}

  // Clocks drift by microseconds a second, so call this before each point.
  void synchronise_clocks() {
#ifndef HOPSCOPE_SMPI  // a simulation has one clock
    // Down a binomial tree: each rank learns rank 0's time from one that knows it.
    for (int width = 1; width < comm_.size(); width *= 2) {
      if (comm_.rank() < width && comm_.rank() + width < comm_.size()) tell_time(comm_.rank() + width);
      if (comm_.rank() >= width && comm_.rank() < 2 * width) ask_time(comm_.rank() - width);
    }
#endif
    if (lead_s_ > 0) return;
    const double before_s = now_s();
    const double latest_s = comm_.max(before_s);
    lead_s_ = std::max(2 * comm_.max(now_s() - latest_s), 2e-6);
  }

  // From the common start until `operation` returns, at the root and on average.
  template <class Operation>
  Times time(int root, Operation operation) {
    for (int attempt = 0;; ++attempt) {
      const double start_s = comm_.max(now_s()) + lead_s_;
      const bool late = now_s() > start_s;
      wait_until(start_s);
      operation();
      const double own_s = now_s() - start_s;
      // Others' reduction messages would reach the root while it is still being timed.
      char done = 0;
      MPI_Bcast(&done, 1, MPI_CHAR, root, comm_.get());
      std::array<double, 3> sums{comm_.rank() == root ? own_s : 0, own_s / comm_.size(), late ? 1.0 : 0.0};
      MPI_Allreduce(MPI_IN_PLACE, sums.data(), sums.size(), MPI_DOUBLE, MPI_SUM, comm_.get());
      // Ranks that share a core are late whatever the lead.
      if (sums[2] == 0 || attempt == 3 || lead_s_ > 5e-3) return {sums[0], sums[1]};
      lead_s_ *= 2;
    }
  }

 private:
  static constexpr int kExchanges = 8;

  [[nodiscard]] double now_s() const { return MPI_Wtime() + offset_s_; }

  void wait_until(double time_s) const {
#ifdef HOPSCOPE_SMPI
    const double wait_s = std::max(0.0, time_s - now_s());
    const timespec span{static_cast<time_t>(wait_s), static_cast<long>(1e9 * std::fmod(wait_s, 1))};
    smpi_nanosleep(&span, nullptr);
#else
    while (now_s() < time_s) {
    }
#endif
  }

  void tell_time(int asker) const {
    for (int i = 0; i < kExchanges; ++i) {
      MPI_Recv(nullptr, 0, MPI_BYTE, asker, 0, comm_.get(), MPI_STATUS_IGNORE);
      const double time_s = now_s();
      MPI_Send(&time_s, 1, MPI_DOUBLE, asker, 0, comm_.get());
    }
  }

  // The quickest round trip bounds the error best.
  void ask_time(int teller) {
    double quickest_s = INFINITY;
    for (int i = 0; i < kExchanges; ++i) {
      double theirs_s = 0;
      const double sent_s = MPI_Wtime();
      MPI_Sendrecv(nullptr, 0, MPI_BYTE, teller, 0, &theirs_s, 1, MPI_DOUBLE, teller, 0, comm_.get(),
                   MPI_STATUS_IGNORE);
      const double trip_s = MPI_Wtime() - sent_s;
      if (trip_s < quickest_s) offset_s_ = theirs_s - (sent_s + trip_s / 2);
      quickest_s = std::min(quickest_s, trip_s);
    }
  }

  const mpi::Comm& comm_;
  double offset_s_ = 0;
  double lead_s_ = 0;
};

}  // namespace hopscope::gatherv
