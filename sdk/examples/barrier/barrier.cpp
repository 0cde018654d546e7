// A complete MPI probe: how long does a barrier take?
#include <hopscope/mpi.hpp>

static void barrier(hopscope::Probe& probe) {
  const auto world = hopscope::mpi::Comm::world();
  const auto samples = probe.sample(world.together(hopscope::repeat([&] { world.barrier(); })));
  if (world.rank() != 0) return;
  probe.report({.metric = "latency",
                .at = {{"ranks", world.size()}},
                .operation = HS_OPERATION_COLLECTIVE,
                .ranks = HS_RANKS_SLOWEST},
               samples);
}

HOPSCOPE_PLUGIN(hopscope::mpi::with_mpi({
    .name = "barrier",
    .version = "1.0",
    .description = "Latency of MPI_Barrier",
    .tests = {{"barrier", "All ranks meet, back to back", barrier}},
}))
