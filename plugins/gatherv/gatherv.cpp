// The library's gathers beside algorithms that scale. This file is also built for SimGrid's SMPI,
// where all ranks share one process, so it keeps nothing in static variables.
#include "distribution.hpp"
#include "starting_gun.hpp"

#include <hopscope/gatherv.hpp>
#include <hopscope/pages.hpp>
#include <hopscope/pattern.hpp>
#ifndef HOPSCOPE_SMPI
#include <hopscope/ranks.hpp>
#endif

namespace hopscope::gatherv {
namespace {

using mpi::Comm;

enum class Algorithm : uint8_t { gather, gatherv, padded, tree, hierarchical };

// One point's buffers: each rank's block, and at the root room for all of them, end to end.
class Blocks {
 public:
  Blocks(const Probe& probe, const Comm& world, int root, std::string_view distribution, size_t mean_bytes)
      : root_(root), seed_(mean_bytes << 24) {
    const auto ranks = static_cast<size_t>(world.size());
    for (size_t rank = 0; world.rank() == root && rank < ranks; ++rank) {
      counts_.push_back(block_bytes(distribution, mean_bytes, rank, ranks));
      displacements_.push_back(std::exchange(total_bytes_, total_bytes_ + counts_.back()));
      narrow_counts_.push_back(static_cast<int>(counts_.back()));
      narrow_displacements_.push_back(static_cast<int>(displacements_.back()));
    }
    // The blocks themselves if the ranks share this node, the result, and the algorithms' copies.
    if (world.rank() == root) probe.require_memory(4 * total_bytes_);
    total_bytes_ = static_cast<size_t>(world.max(static_cast<double>(total_bytes_)));
    own_.resize(block_bytes(distribution, mean_bytes, static_cast<size_t>(world.rank()), ranks));
    fill_pattern(own_, seed_ + static_cast<uint64_t>(world.rank()));
    if (world.rank() == root) all_.resize(total_bytes_);
  }

  [[nodiscard]] bool fits_int() const { return total_bytes_ <= INT_MAX; }

  void gather(Algorithm algorithm, Gatherv& ours) {
    const Gatherv::Call call{own_.data(),    own_.size(),           all_.data(),
                             counts_.data(), displacements_.data(), root_};
    const auto count = static_cast<int>(own_.size());
    switch (algorithm) {
      case Algorithm::gather:
        MPI_Gather(own_.data(), count, MPI_BYTE, all_.data(), count, MPI_BYTE, root_, MPI_COMM_WORLD);
        break;
      case Algorithm::gatherv:
        MPI_Gatherv(own_.data(), count, MPI_BYTE, all_.data(), narrow_counts_.data(),
                    narrow_displacements_.data(), MPI_BYTE, root_, MPI_COMM_WORLD);
        break;
      case Algorithm::padded: ours.padded(call); break;
      case Algorithm::tree: ours.tree(call); break;
      case Algorithm::hierarchical: ours.hierarchical(call); break;
    }
  }

  void clear() { std::ranges::fill(all_, std::byte{0}); }

  // The first rank whose block is wrong.
  [[nodiscard]] std::optional<size_t> find_corruption() const {
    for (size_t rank = 0; rank < counts_.size(); ++rank) {
      if (find_mismatch(std::span(all_).subspan(displacements_[rank], counts_[rank]), seed_ + rank))
        return rank;
    }
    return std::nullopt;
  }

 private:
  int root_;
  uint64_t seed_;
  size_t total_bytes_ = 0;
  std::vector<std::byte> own_;
  std::vector<std::byte> all_;
  std::vector<size_t> counts_;
  std::vector<size_t> displacements_;
  std::vector<int> narrow_counts_;
  std::vector<int> narrow_displacements_;
};

class Sweep {
 public:
  Sweep(const Probe& probe, Algorithm algorithm)
      : probe_(probe), algorithm_(algorithm), root_(probe.get<int>("root")) {
    if (root_ >= world_.size())
      throw std::runtime_error("refused: root is " + std::to_string(root_) + " and there are " +
                               std::to_string(world_.size()) + " ranks");
  }

  void run() {
    // Left unfreed if a point throws, since freeing it is collective.
    auto* ours = new Gatherv(world_.get());
    const bool equal_only = algorithm_ == Algorithm::gather;
    for (const std::string& distribution :
         equal_only ? std::vector<std::string>{"equal"} : probe_.list<std::string>("distributions")) {
      for (const size_t mean_bytes : probe_.list<size_t>("sizes")) measure(*ours, distribution, mean_bytes);
    }
    delete ours;
  }

 private:
  void measure(Gatherv& ours, const std::string& distribution, size_t mean_bytes) {
    Blocks blocks(probe_, world_, root_, distribution, mean_bytes);
    const bool is_root = world_.rank() == root_;
    if (algorithm_ <= Algorithm::gatherv && !blocks.fits_int()) {
      if (is_root)
        probe_.fact("note",
                    {{"text", "MPI_Gather and MPI_Gatherv count in int, so they sit out totals past 2 GiB"}});
      return;
    }
    gun_.synchronise_clocks();
    std::vector<double> means_s;
    const auto once = [&](uint64_t /*iterations*/) {
      blocks.clear();  // so that what is verified is the last call's work
      const StartingGun::Times times = gun_.time(root_, [&] { blocks.gather(algorithm_, ours); });
      if (!first_call_s_) first_call_s_ = times.root_s;
      means_s.push_back(times.mean_s);
      return times.root_s;
    };
    const bool is_first = !first_call_s_;
    // Calls back to back would overlap, as ranks that only send run ahead of the root.
    const Samples samples = probe_.sample(world_.together({.time = once, .max_iterations = 1}));
    if (!is_root) return;

    Point point{.metric = "latency",
                .at = {{"ranks", world_.size()}, {"bytes", mean_bytes}, {"distribution", distribution}},
                .operation = HS_OPERATION_COLLECTIVE,
                .ranks = HS_RANKS_ROOT};
    if (const auto rank = probe_.verify() ? blocks.find_corruption() : std::nullopt)
      return probe_.corrupt(point.at, "the block of rank " + std::to_string(*rank) + " arrived wrong");
    if (is_first) {
      Point first = point;
      first.metric = "first_call";
      probe_.report(first, {{*first_call_s_}});
    }
    std::sort(means_s.begin() + 1, means_s.end());
    point.details = {{"mean_over_ranks_s", means_s[(means_s.size() + 1) / 2]}};
    if (algorithm_ != Algorithm::gather)
      point.details.emplace_back("drop_in", algorithm_ != Algorithm::gatherv);
    probe_.report(point, samples);
  }

  const Probe& probe_;
  Algorithm algorithm_;
  int root_;
  Comm world_ = Comm::world();
  StartingGun gun_{world_};
  std::optional<double> first_call_s_;
};

template <Algorithm kAlgorithm>
void sweep(Probe& probe) {
  Sweep(probe, kAlgorithm).run();
}

void bind_ranks([[maybe_unused]] Probe& probe) {
#ifndef HOPSCOPE_SMPI
  const Topology topology;
  const Comm machine = mpi::same_machine(Comm::world());
  const Cpus cpus = mpi::compact(mpi::job_cpus(machine, topology));
  topology.bind(cpus.at(static_cast<size_t>(machine.rank()) % cpus.size()));
  mpi::record_binding(probe, machine, topology, cpus);
#endif
}

}  // namespace

HOPSCOPE_PLUGIN(mpi::with_mpi({
    .name = "gatherv",
    .version = HOPSCOPE_VERSION,
    .description = "MPI_Gather and MPI_Gatherv beside algorithms that scale, timed at the root",
    .tests = {{"gather", "MPI_Gather, with equal blocks", sweep<Algorithm::gather>},
              {"gatherv", "MPI_Gatherv", sweep<Algorithm::gatherv>},
              {"padded", "Blocks padded to the largest, through MPI_Gather", sweep<Algorithm::padded>},
              {"tree", "A binomial tree for small blocks, a tree shaped by their sizes for large ones",
               sweep<Algorithm::tree>},
              {"hierarchical", "Within each node first, then the tree between nodes",
               sweep<Algorithm::hierarchical>}},
    .params = {{"sizes", HS_PARAM_SIZE, "8B,1KiB,64KiB", "Mean block sizes", true, "1B"},
               {"distributions", HS_PARAM_TEXT, "random", "How the sizes are spread over the ranks", true,
                nullptr, nullptr, "equal,random,ramp,spike,mostly_empty"},
               {"root", HS_PARAM_INTEGER, "0", "The rank that gathers", false, "0", "1000000"}},
    .metrics = {{"first_call", "s"}},
    .start = bind_ranks,
}))

}  // namespace hopscope::gatherv
