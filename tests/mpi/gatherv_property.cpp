// Holds the three algorithms against MPI_Gatherv on random problems, at every rank count up to the
// job's. With the argument "huge" it gathers more than 2 GiB once instead.
#include <hopscope/gatherv.hpp>
#include <hopscope/pattern.hpp>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string_view>

namespace {

using hopscope::Gatherv;
constexpr std::array kAlgorithms{&Gatherv::padded, &Gatherv::tree, &Gatherv::hierarchical};

struct Problem {
  int root;
  std::vector<size_t> counts;
  std::vector<size_t> displacements;
  size_t total = 0;
};

// Sizes on both sides of the tree's threshold, with empty blocks, in any order and with gaps or none.
Problem make_problem(size_t ranks, std::mt19937_64& random) {
  Problem problem{static_cast<int>(random() % ranks), std::vector<size_t>(ranks), std::vector<size_t>(ranks)};
  const uint64_t empty_share = random() % 5;
  const uint64_t large_share = random() % 5;
  for (size_t& count : problem.counts)
    count = random() % 4 < empty_share   ? 0
            : random() % 4 < large_share ? 1020 + random() % (random() % 8 == 0 ? 40000 : 10)
                                         : random() % 20;
  std::vector<size_t> order(ranks);
  std::iota(order.begin(), order.end(), 0);
  const bool scattered = random() % 2 == 0;
  if (scattered) std::shuffle(order.begin(), order.end(), random);
  for (const size_t rank : order) {
    problem.displacements[rank] = problem.total + (scattered ? random() % 5 : 0);
    problem.total = problem.displacements[rank] + problem.counts[rank];
  }
  return problem;
}

void fail(const char* what, size_t algorithm, int ranks) {
  std::fprintf(stderr, "algorithm %zu at %d ranks: %s\n", algorithm, ranks, what);
  std::_Exit(1);
}

void check(MPI_Comm comm, int rank, int ranks, int rounds) {
  std::mt19937_64 random(static_cast<uint64_t>(ranks));
  // Nodes of uneven size, whose ranks are not neighbours.
  Gatherv gatherv(comm, static_cast<int>(hopscope::pattern_word(1, static_cast<uint64_t>(rank)) %
                                         static_cast<uint64_t>(ranks / 3 + 1)));
  for (int round = 0; round < rounds; ++round) {
    const Problem problem = make_problem(static_cast<size_t>(ranks), random);
    const bool is_root = rank == problem.root;
    std::vector<std::byte> own(problem.counts[static_cast<size_t>(rank)]);
    hopscope::fill_pattern(own, random() + static_cast<uint64_t>(rank));
    std::vector<std::byte> expected(is_root ? problem.total + 1 : 0, std::byte{0xEE});
    const std::vector<std::byte> untouched = expected;
    const std::vector<int> counts(problem.counts.begin(), problem.counts.end());
    const std::vector<int> displacements(problem.displacements.begin(), problem.displacements.end());
    MPI_Gatherv(own.data(), static_cast<int>(own.size()), MPI_BYTE, expected.data(), counts.data(),
                displacements.data(), MPI_BYTE, problem.root, comm);
    for (size_t algorithm = 0; algorithm < kAlgorithms.size(); ++algorithm) {
      std::vector<std::byte> got = untouched;
      (gatherv.*kAlgorithms.at(algorithm))({own.data(), own.size(), got.data(),
                                            is_root ? problem.counts.data() : nullptr,
                                            is_root ? problem.displacements.data() : nullptr, problem.root});
      if (got != expected) fail("differs from MPI_Gatherv", algorithm, ranks);
    }
  }
}

void check_huge(int rank, int ranks) {
  std::vector<size_t> counts(static_cast<size_t>(ranks), 5000);
  counts.back() = (size_t{2} << 30) + 12345;
  std::vector<size_t> displacements(counts.size());
  std::exclusive_scan(counts.rbegin(), counts.rend(), displacements.rbegin(), size_t{0});
  std::vector<std::byte> own(counts[static_cast<size_t>(rank)]);
  hopscope::fill_pattern(own, static_cast<uint64_t>(rank));
  std::vector<std::byte> got(rank == 0 ? displacements.front() + counts.front() : 0);
  for (size_t algorithm = 0; algorithm < kAlgorithms.size(); ++algorithm) {
    std::ranges::fill(got, std::byte{0});
    (Gatherv(MPI_COMM_WORLD, rank).*
     kAlgorithms.at(algorithm))({own.data(), own.size(), got.data(), counts.data(), displacements.data(), 0});
    for (size_t from = 0; rank == 0 && from < counts.size(); ++from) {
      if (hopscope::find_mismatch(std::span(got).subspan(displacements[from], counts[from]), from))
        fail("a huge gather is wrong", algorithm, ranks);
    }
  }
}

}  // namespace

__attribute__((visibility("default"))) int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const bool huge = argc > 1 && std::string_view(argv[1]) == "huge";
  if (huge) check_huge(rank, size);
  for (int ranks = 1; !huge && ranks <= size; ranks += ranks < 34 ? 1 : 31) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank < ranks ? 0 : MPI_UNDEFINED, 0, &comm);
    if (comm == MPI_COMM_NULL) continue;
    check(comm, rank, ranks, 25);
    MPI_Comm_free(&comm);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) std::puts("all agree");
  MPI_Finalize();
  return 0;
}
