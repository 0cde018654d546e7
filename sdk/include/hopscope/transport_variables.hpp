// The environment variables that choose how MPI's messages travel. Diagnosis blames them, an
// investigation resets them, and mpi_net on one host sets those that the user has not.
#pragma once

#include <array>

namespace hopscope {

struct TransportVariable {
  const char* name;
  bool chooses_network;               // else it only turns shared memory on or off
  const char* neutral = nullptr;      // leaves the choice to the library; null: only unsetting it does
  const char* on_one_host = nullptr;  // keeps two ranks of one host off shared memory
  const char* for_tcp = nullptr;      // in place of that, to have them use TCP
};

// MPICH's NOLOCAL alone only hands the traffic to UCX, which then uses shared memory itself. MVAPICH 3
// and 4 read MPICH's variables too. UCX is not held to the device lo, which version 1.20.0 cannot use;
// traffic to a host's own address crosses lo whichever device has that address.
constexpr auto kTransportVariables = std::to_array<TransportVariable>({
    {"UCX_TLS", true, "all", "^sm", "tcp,self"},
    {"UCX_NET_DEVICES", true, "all"},
    {"FI_PROVIDER", true, nullptr, nullptr, "tcp"},
    {"FI_TCP_IFACE", true, nullptr, nullptr, "lo"},
    {"MPIR_CVAR_NOLOCAL", false, "0", "1"},
    {"MPIR_CVAR_CH4_NETMOD", true},
    {"MPIR_CVAR_OFI_USE_PROVIDER", true},
    {"MVP_NOLOCAL", false, "0"},
    {"MVP_CH4_NETMOD", true},
    {"MV2_USE_SHARED_MEM", false, "1", "0"},
    {"I_MPI_FABRICS", false, "shm:ofi", "ofi"},
    {"I_MPI_SHM", false, "auto"},
    {"I_MPI_OFI_PROVIDER", true},
    {"OMPI_MCA_pml", true, nullptr, nullptr, "ob1"},
    {"OMPI_MCA_mtl", true},
    {"OMPI_MCA_btl", true, nullptr, "^sm,vader,smcuda", "tcp,self"},
    {"OMPI_MCA_btl_tcp_if_include", true, nullptr, "lo"},
    {"OMPI_MCA_btl_tcp_if_exclude", true},
});

}  // namespace hopscope
