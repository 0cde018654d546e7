#include "investigate/eager_settings.hpp"

#include "common/environment.hpp"

#include <fmt/format.h>

namespace hopscope {
namespace {

struct Setting {
  Strings libraries;   // patterns for the library's name and device, in lower case
  Strings transports;  // of shm, tcp and rdma
  Strings variables;   // each takes the size
  bool sizes_buffers = true;
};

const std::vector<Setting>& known_settings() {
  static const std::vector<Setting> settings{
      // Intel MPI reaches UCX through its mlx provider.
      {{"*ucx*", "open mpi*", "intel*"}, {"shm", "tcp", "rdma"}, {"UCX_RNDV_THRESH"}, false},
      // Open MPI 5 renamed vader to sm.
      {{"open mpi v[34].*"}, {"shm"}, {"OMPI_MCA_btl_vader_eager_limit", "OMPI_MCA_btl_vader_max_send_size"}},
      {{"open mpi v[5-9].*"}, {"shm"}, {"OMPI_MCA_btl_sm_eager_limit", "OMPI_MCA_btl_sm_max_send_size"}},
      {{"open mpi*"}, {"tcp"}, {"OMPI_MCA_btl_tcp_eager_limit", "OMPI_MCA_btl_tcp_max_send_size"}},
      // Within a node, MPICH and MVAPICH send eagerly what is below a threshold and also fits a cell.
      {{"mpich*ch4*"}, {"shm"}, {"MPIR_CVAR_CH4_IPC_CMA_P2P_THRESHOLD"}},
      {{"mpich*ch4*"},
       {"shm"},
       {"MPIR_CVAR_CH4_SHM_POSIX_IQUEUE_CELL_SIZE", "MPIR_CVAR_CH4_IPC_CMA_P2P_THRESHOLD",
        "MPIR_CVAR_CH4_PACK_BUFFER_SIZE"}},
      {{"mpich*ofi*"}, {"tcp", "rdma"}, {"MPIR_CVAR_CH4_OFI_EAGER_THRESHOLD"}},
      {{"mpich*ch3*"}, {"shm"}, {"MPIR_CVAR_NEMESIS_SHM_EAGER_MAX_SZ"}},
      {{"mpich*ch3*"}, {"tcp", "rdma"}, {"MPIR_CVAR_CH3_EAGER_MAX_MSG_SIZE"}},
      {{"mvapich version*"}, {"shm"}, {"MVP_CH4_IPC_CMA_P2P_THRESHOLD"}},
      {{"mvapich version*"},
       {"shm"},
       {"MVP_CH4_MVP_SHM_POSIX_CELL_SIZE", "MVP_CH4_IPC_CMA_P2P_THRESHOLD", "MVP_CH4_PACK_BUFFER_SIZE"}},
      {{"mvapich version*ofi*"}, {"tcp", "rdma"}, {"MVP_CH4_OFI_EAGER_THRESHOLD"}},
      {{"mvapich2*"}, {"shm"}, {"MV2_SMP_EAGERSIZE"}},
      {{"mvapich2*"}, {"rdma"}, {"MV2_IBA_EAGER_THRESHOLD", "MV2_VBUF_TOTAL_SIZE"}}};
  return settings;
}

// Each rank gets dozens of buffers of that size.
constexpr double kMostBufferBytes = 0x1p22;

// Empty if it is not known.
std::string transport_of(const Run& run) {
  const auto facts = facts_of(run, "transport");
  if (facts.empty()) return "";
  const Object& transport = *facts.front();
  if (transport.text("protocol") != "unseen") return transport.text("protocol");
  return transport.text("path") == "shm" ? "shm" : "";
}

}  // namespace

std::vector<Object> eager_settings(const Run& run, double bytes) {
  const auto facts = facts_of(run, "mpi");
  if (facts.empty()) return {};
  const std::string library = lower(facts.front()->text("library") + " " + facts.front()->text("device"));
  const std::string transport = transport_of(run);
  std::vector<Object> fitting;
  for (const Setting& setting : known_settings()) {
    if (!matches_any(library, setting.libraries)) continue;
    if (!transport.empty() && !has(setting.transports, transport)) continue;
    if (setting.sizes_buffers && bytes > kMostBufferBytes) continue;
    Object& variables = fitting.emplace_back();
    for (const std::string& name : setting.variables) variables.set(name, fmt::format("{:.0f}", bytes));
  }
  return fitting;
}

}  // namespace hopscope
