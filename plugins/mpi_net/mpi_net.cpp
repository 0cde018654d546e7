// MPI between hosts, on the same kernels as mpi_shm.
#include "cluster.hpp"
#include "one_host.hpp"

#include <hopscope/messaging.hpp>

namespace hopscope::net {
namespace {

std::optional<Cluster>& cluster() {
  static std::optional<Cluster> instance;
  return instance;
}

// Between the first two hosts, with `pairs` of their ranks at once.
void sweep(const Probe& probe, mpi::Traffic traffic, size_t pairs, const std::vector<size_t>& sizes,
           const Fields& at) {
  std::vector<int> ranks;
  for (size_t i = 0; i < pairs; ++i)
    ranks.insert(ranks.end(), {cluster()->host(0).ranks[i], cluster()->host(1).ranks[i]});
  traffic.max_window = probe.get<size_t>("window");
  traffic.cache_bytes = cluster()->cache_bytes();
  traffic.ranks_on_node = static_cast<int>(cluster()->is_loopback() ? 2 * pairs : pairs);
  cluster()->with_groups({ranks}, [&](const mpi::Comm& active, size_t /*group*/) {
    mpi::sweep_traffic(probe, active, traffic, sizes, cluster()->link(0, 1) + at);
  });
}

template <mpi::Kernel kKernel>
void one_pair(Probe& probe) {
  sweep(probe, {kKernel}, 1, probe.list<size_t>("sizes"), {});
}

void message_rate(Probe& probe) {
  const size_t pairs = std::min(cluster()->host(0).ranks.size(), cluster()->host(1).ranks.size());
  sweep(probe, {.kernel = mpi::Kernel::stream, .rate_metric = "rate"}, pairs,
        probe.list<size_t>("rate_sizes"), {{"pairs", pairs}});
}

Plugin declaration() {
  Plugin plugin = mpi::with_mpi({
      .name = "mpi_net",
      .version = HOPSCOPE_VERSION,
      .description = "MPI between hosts; with one host, the network stack over loopback",
      .tests = {{"pingpong", "One-way latency between the first two hosts, as osu_latency",
                 one_pair<mpi::Kernel::pingpong>},
                {"bandwidth", "A window of messages one way, as osu_bw", one_pair<mpi::Kernel::stream>},
                {"bibandwidth", "A window each way at once, summed, as osu_bibw",
                 one_pair<mpi::Kernel::exchange>, true},
                {"message_rate", "Small messages from every rank of one host to the other, as osu_mbw_mr",
                 message_rate, true},
                {"all_pairs", "Latency and each direction's bandwidth for every two hosts",
                 [](Probe& probe) { all_pairs(probe, *cluster()); }, true}},
      .params = {mpi::kSizesParam,
                 mpi::kBuffersParam,
                 mpi::kWindowParam,
                 {"rate_sizes", HS_PARAM_SIZE, "8B", "Message sizes for message_rate", true, "1B"},
                 {"pair_size", HS_PARAM_SIZE, "1MiB", "Message size for the bandwidths of all_pairs", false,
                  "256KiB"},
                 {"retests", HS_PARAM_INTEGER, "100", "The most suspects that all_pairs measures again alone",
                  false, "0", "100000"}},
  });
  plugin.start = [start_mpi = std::move(plugin.start)](Probe& probe) {
    const std::string users_settings = leave_shared_memory_on_one_host(probe);
    start_mpi(probe);
    cluster().emplace(probe, users_settings);
  };
  return plugin;
}

}  // namespace

HOPSCOPE_PLUGIN(declaration())

}  // namespace hopscope::net
