// Preloaded into a probe, it flips one bit in what MPI delivers, through MPI's profiling interface.
#include <mpi.h>

namespace {

constexpr int kVictimBytes = 4096;

void flip(void* data) { static_cast<unsigned char*>(data)[1234] ^= 4U; }

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int MPI_Recv(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
             MPI_Status* status) {
  const int outcome = PMPI_Recv(buf, count, datatype, source, tag, comm, status);
  if (count == kVictimBytes) flip(buf);
  return outcome;
}

int MPI_Gatherv(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                const int* recvcounts, const int* displs, MPI_Datatype recvtype, int root, MPI_Comm comm) {
  const int outcome =
      PMPI_Gatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, root, comm);
  if (recvbuf != nullptr && sendcount == kVictimBytes) flip(recvbuf);
  return outcome;
}
}
#pragma GCC visibility pop
