// Tries, times and verifies one route, whatever its endpoints are.
#pragma once

#include "workspace.hpp"

#include <set>

namespace hopscope::gpu {

struct Route {
  Fields at;
  std::vector<Copy> copies;         // over whole buffers; the figure is their sum
  std::vector<Copy> opposing = {};  // run all the while, and are not counted
  bool gate = true;                 // false where queueing a copy waits for it, as from pageable memory
};

// Each method returns false if the route turned out to be broken, having recorded how.
class Bench {
 public:
  explicit Bench(const Probe& probe);

  [[nodiscard]] const Probe& probe() const { return probe_; }
  [[nodiscard]] const Machine& machine() const { return machine_; }
  Workspace& workspace() { return *workspace_; }
  [[nodiscard]] const std::vector<size_t>& link_sizes() const { return link_sizes_; }
  [[nodiscard]] const std::vector<size_t>& local_sizes() const { return local_sizes_; }
  [[nodiscard]] std::vector<Engine> engines() const;
  // Those that no stuck work has taken out.
  [[nodiscard]] std::vector<Gpu> working_gpus() const;
  [[nodiscard]] bool is_lost(int gpu) const { return lost_.contains(gpu); }

  // The NUMA node of the job's that is nearest to a GPU.
  [[nodiscard]] int near_numa(const Gpu& gpu) const;

  // One direction. Returns whether it took effect.
  bool set_peer_access(const Gpu& gpu, const Gpu& peer, bool on);

  // A few short copies, so that a route that hangs, crawls or corrupts costs seconds at most.
  bool trial(const Route& route);
  bool bandwidth(const Route& route, size_t size_bytes);
  bool copy_latency(const Route& route);
  // `gpu` loads from `chain`.
  bool load_latency(const Fields& at, int gpu, Memory chain);
  // The chain, in the `out` buffer of a GPU.
  std::optional<Memory> chain_on(const Gpu& gpu);

 private:
  void choose_sizes();
  void record_state_under_load(const Gpu& gpu);
  // The seconds that each copy took.
  std::vector<double> time_once(const std::vector<Copy>& copies);
  // Nothing if the route is broken. `take` gets the timed loop and returns the samples.
  std::optional<Samples> exercise(const Route& route, size_t size_bytes,
                                  const std::function<Samples(const Loop&)>& take);
  void report(const Route& route, const char* metric, size_t size_bytes, const Samples& samples) const;
  void lose(const Gpu& gpu, const std::exception& error);
  bool guarded(const Fields& at, const std::set<int>& involved, const std::function<void()>& work);

  Probe probe_;
  double timeout_s_;
  Machine machine_;
  std::vector<size_t> link_sizes_;
  std::vector<size_t> local_sizes_;
  std::optional<Workspace> workspace_;
  // Of the latest exercise.
  bool gated_ = true;
  bool overlapped_ = true;  // every two-way sample was opposed from start to end
  std::set<int> stuck_;
  std::set<int> lost_;
};

inline const char* name_of(Engine engine) { return engine == Engine::copy ? "copy" : "kernel"; }

void test_peer(Bench& bench);
void test_host(Bench& bench);
void test_local(Bench& bench);

}  // namespace hopscope::gpu
