#pragma once

#include <hopscope/mpi.hpp>
#include <hopscope/placement.hpp>

namespace hopscope::shm {

// Moves each size from rank 0 to rank 1 of `pair` through an MPI_Win_allocate_shared window, with
// half of `cores` copying for each rank.
void measure_window(const Probe& probe, const mpi::Comm& pair, const Topology& topology, const Cpus& cores);

}  // namespace hopscope::shm
