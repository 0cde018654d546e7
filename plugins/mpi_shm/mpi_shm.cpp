// MPI between ranks of one node, beside what the cores could do at best.
#include "pairs.hpp"
#include "window.hpp"

#include <hopscope/messaging.hpp>
#include <hopscope/ranks.hpp>
#include <hopscope/transport.hpp>

namespace hopscope::shm {
namespace {

using mpi::Comm;
using mpi::Kernel;

const Topology& topology() {
  static const Topology machine;
  return machine;
}

const Cpus& cpus() {
  static const Cpus given = mpi::job_cpus(Comm::world(), topology());
  return given;
}

// Two spinning ranks on one CPU take a time slice for each message. One point shows that; a whole
// sweep would take minutes and say nothing more.
void skip_if_one_cpu() {
  if (cpus().size() == 1) throw Skip("both ranks have one CPU between them");
}

// The first `count` ranks work while the others sleep.
void with_ranks(int count, const std::function<void(const Comm&)>& work) {
  const Comm world = Comm::world();
  if (const Comm active = world.first(count)) work(active);
  world.quiet_barrier();
}

void sweep(const Probe& probe, const Comm& active, Kernel kernel, const Fields& at) {
  std::vector<size_t> sizes = probe.list<size_t>("sizes");
  if (cpus().size() == 1) sizes = {std::ranges::min(sizes)};
  const mpi::Traffic traffic{.kernel = kernel,
                             .max_window = probe.get<size_t>("window"),
                             .cache_bytes = cache_bytes(cpus()),
                             .ranks_on_node = active.size()};
  mpi::sweep_traffic(probe, active, traffic, sizes, Fields{{"path", "shm"}} + at);
}

template <Kernel kKernel>
void one_pair(Probe& probe) {
  if (kKernel != Kernel::pingpong) skip_if_one_cpu();
  std::vector<PairPlace> places;
  std::string absent;
  for (const std::string& placement : probe.list<std::string>("placement")) {
    const auto found = pair_places(cpus(), placement, kKernel == Kernel::stream);
    places.insert(places.end(), found.begin(), found.end());
    if (found.empty()) absent += (absent.empty() ? "" : ", ") + placement;
  }
  const std::string why = "the job's CPUs have no pair for the placement " + absent;
  if (places.empty()) throw Skip(why);
  if (!absent.empty()) probe.fact("note", {{"text", why}});
  with_ranks(2, [&](const Comm& pair) {
    for (const PairPlace& place : places) {
      place.cpus ? topology().bind(pair.rank() == 0 ? place.cpus->first : place.cpus->second)
                 : topology().unbind();
      if (!probe.has_word("placement", "matrix"))
        mpi::record_binding(probe, pair, topology(), cpus(), place.at);
      sweep(probe, pair, kKernel, place.at);
    }
  });
}

void multi_pair(Probe& probe) {
  skip_if_one_cpu();
  const int most = std::min(Comm::world().size(), static_cast<int>(cpus().size())) / 2;
  if (most < Comm::world().size() / 2)
    probe.fact("note", {{"text", "multi_pair uses only as many ranks as the job has CPUs"}});
  for (int pairs = 1;; pairs = std::min(2 * pairs, most)) {
    with_ranks(2 * pairs, [&](const Comm& active) {
      topology().bind(mpi::compact(cpus()).at(static_cast<size_t>(active.rank())));
      mpi::record_binding(probe, active, topology(), cpus(), {{"pairs", pairs}});
      sweep(probe, active, Kernel::stream, {{"pairs", pairs}});
    });
    if (pairs == most) return;
  }
}

void copy_bound(Probe& probe) {
  with_ranks(1, [&](const Comm& /*alone*/) {
    topology().bind(cpus().front());
    for (const size_t size_bytes : probe.list<size_t>("sizes")) {
      if (size_bytes == 0) continue;
      MessageBuffers buffers("reused", size_bytes, 1, 0);
      probe.require_memory(buffers.memory_bytes());
      buffers.prepare(size_bytes);
      const Samples samples = probe.sample(
          repeat([&] { keep(std::memcpy(buffers.next_incoming(), buffers.next_outgoing(), size_bytes)); }));
      const Fields at{{"bytes", size_bytes}, {"threads", 1}};
      if (probe.verify() && buffers.find_corruption(size_bytes)) {
        probe.corrupt(at, "memcpy left a wrong byte");
      } else {
        probe.report({.metric = "bandwidth",
                      .work = static_cast<double>(size_bytes),
                      .at = at,
                      .operation = HS_OPERATION_MEMORY_COPY},
                     samples);
      }
    }
  });
}

void window_copy(Probe& probe) {
  skip_if_one_cpu();
  const Cpus cores = one_per_core(cpus());
  with_ranks(2, [&](const Comm& pair) {
    measure_window(probe, pair, topology(), cores.size() > 1 ? cores : cpus());
  });
}

void start(Probe& probe) {
  const Cpus order = mpi::compact(cpus());
  const Comm world = Comm::world();
  topology().bind(order.at(static_cast<size_t>(world.rank()) % order.size()));
  with_ranks(2, [&](const Comm& pair) {
    mpi::record_binding(probe, pair, topology(), cpus());
    const auto interface = mpi::interface_in_use(pair, 0);
    if (pair.rank() == 0) mpi::record_transport(probe, "shm", interface);
    if (cpus().size() > 1) mpi::record_eager_limit(probe, pair);
  });
}

}  // namespace

HOPSCOPE_PLUGIN(mpi::with_mpi({
    .name = "mpi_shm",
    .version = HOPSCOPE_VERSION,
    .description = "MPI between ranks of one node, and the bounds that its cores set",
    .tests = {{"pingpong", "One-way latency, as osu_latency", one_pair<Kernel::pingpong>},
              {"bandwidth", "A window of messages one way, as osu_bw", one_pair<Kernel::stream>},
              {"bibandwidth", "A window each way at once, summed, as osu_bibw", one_pair<Kernel::exchange>,
               true},
              {"multi_pair", "1, 2, 4... pairs at once, summed, as osu_mbw_mr", multi_pair, true},
              {"copy_bound", "One core's memcpy of the same size", copy_bound, true},
              {"window_copy", "The same payload through a shared window, with all cores copying", window_copy,
               true}},
    .params = {mpi::kSizesParam,
               mpi::kBuffersParam,
               {"placement", HS_PARAM_TEXT, "nearest", "Where the two ranks run; matrix is every two cores",
                true, nullptr, nullptr,
                "nearest,same_core,same_cache,same_socket,cross_socket,matrix,unbound"},
               mpi::kWindowParam,
               {"window_data", HS_PARAM_TEXT, "in_window,private",
                "For window_copy: data that lives in the window, or private buffers passed through it", true,
                nullptr, nullptr, "in_window,private"}},
    .flags = HS_PLUGIN_PER_NODE,
    .start = start,
}))

}  // namespace hopscope::shm
