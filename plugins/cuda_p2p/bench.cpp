#include "bench.hpp"

#include "chain.hpp"

#include <fmt/format.h>

#include <bit>

namespace hopscope::gpu {
namespace {

constexpr size_t kMiB = size_t{1} << 20;
constexpr size_t kTrialBytes = kMiB;
constexpr size_t kLatencyBytes = 16;

// Events resolve half a microsecond, and the first copy behind a gate takes a few more to start.
constexpr double kSampleS = 2e-3;
// CUDA queues about a thousand operations before a call blocks, which behind a gate would be for good.
constexpr uint64_t kMostQueued = 256;
// An opposing copy must outlast the measured one even if it is the faster direction. It starts with
// twice the repeats, and gets more if those end too soon.
constexpr uint64_t kLeastOpposition = 2;
constexpr uint64_t kMostOpposition = 16;
// Pinning or mapping memory takes far longer than a copy of it.
constexpr double kPatienceInTimeouts = 5;

std::vector<Copy> sized(const Route& route, size_t size_bytes) {
  std::vector<Copy> copies = route.copies;
  copies.insert(copies.end(), route.opposing.begin(), route.opposing.end());
  for (Copy& copy : copies) copy.src.size = copy.dst.size = size_bytes;
  return copies;
}

Samples three_singles(const Loop& loop) {
  loop.time(1);  // the first copy on a route sets it up
  return {{loop.time(1), loop.time(1), loop.time(1)}};
}

}  // namespace

Bench::Bench(const Probe& probe)
    : probe_(probe),
      timeout_s_(probe.get<double>("hang_timeout")),
      machine_(kPatienceInTimeouts * timeout_s_) {
  machine_.record_gpus(probe_);
  machine_.record_links(probe_);
  choose_sizes();
  for (const Gpu& gpu : machine_.gpus()) record_state_under_load(gpu);
}

void Bench::choose_sizes() {
  uint64_t free_bytes = UINT64_MAX;
  uint64_t l2_bytes = 0;
  for (const Gpu& gpu : machine_.gpus()) {
    free_bytes = std::min(free_bytes, machine_.driver().free_bytes(gpu.id));
    l2_bytes = std::max(l2_bytes, gpu.device.l2_bytes);
  }
  link_sizes_ = local_sizes_ = probe_.list<size_t>("sizes");
  if (probe_.has_word("sizes", "auto")) {
    // Two buffers take at most half of what is free, which leaves room to replace them after a hang.
    const size_t fits = std::max<size_t>(std::bit_floor(free_bytes / 4), kChainBytes);
    link_sizes_.push_back(std::min(256 * kMiB, fits));
    local_sizes_.push_back(std::min(std::max<size_t>(256 * kMiB, std::bit_ceil(16 * l2_bytes)), fits));
  }
  for (auto* sizes : {&link_sizes_, &local_sizes_}) {
    std::ranges::sort(*sizes);
    sizes->erase(std::unique(sizes->begin(), sizes->end()), sizes->end());
  }
  const size_t host_bytes = std::max(link_sizes_.back(), kChainBytes);
  const size_t gpu_bytes = std::max(host_bytes, probe_.has_word("tests", "local") ? local_sizes_.back() : 0);
  if (2 * gpu_bytes > free_bytes) {
    throw std::runtime_error(
        fmt::format("refused: this needs {} MiB on each GPU, and one has {} MiB free; choose smaller sizes",
                    2 * gpu_bytes / kMiB, free_bytes / kMiB));
  }
  workspace_.emplace(machine_, gpu_bytes, host_bytes, timeout_s_);
}

void Bench::record_state_under_load(const Gpu& gpu) {
  guarded({{"src", "host"}, {"dst", gpu.name}, {"path", "host"}}, {gpu.id}, [&] {
    const Memory source = workspace_->host_chain(near_numa(gpu));
    const Copy load{workspace_->on_gpu(gpu.id).in.part(0, source.size), source, gpu.id, Engine::copy,
                    kMostQueued};
    const double timeout_s = timeout_s_ + kMostQueued * kChainBytes / kCrawlRate;
    machine_.driver().time_copies({&load, 1}, true, timeout_s, {});  // wakes the link
    const auto state = std::make_shared<Fields>();
    machine_.driver().time_copies({&load, 1}, true, timeout_s,
                                  [this, gpu, state] { *state = machine_.state_under_load(gpu); });
    probe_.fact("pcie_link", *state);
  });
}

std::vector<Engine> Bench::engines() const {
  std::vector<Engine> out;
  for (const Engine engine : {Engine::copy, Engine::kernel}) {
    if (probe_.has_word("engines", name_of(engine))) out.push_back(engine);
  }
  return out;
}

std::vector<Gpu> Bench::working_gpus() const {
  std::vector<Gpu> gpus = machine_.gpus();
  std::erase_if(gpus, [&](const Gpu& gpu) { return is_lost(gpu.id); });
  return gpus;
}

int Bench::near_numa(const Gpu& gpu) const {
  std::vector<int> nodes = machine_.topology().numa_nodes();
  std::erase_if(nodes, [&](int numa) { return !machine_.topology().can_place_memory(numa); });
  return gpu.numa && std::ranges::count(nodes, *gpu.numa) > 0 ? *gpu.numa : nodes.front();
}

void Bench::lose(const Gpu& gpu, const std::exception& error) {
  lost_.insert(gpu.id);
  probe_.fact("incomplete",
              {{"what", fmt::format("{} is unusable after a hang ({}), so its other paths were not measured",
                                    gpu.name, error.what())}});
}

bool Bench::set_peer_access(const Gpu& gpu, const Gpu& peer, bool on) try {
  // Turning access off waits for the GPU, which stuck work would make for ever.
  if (!on && (stuck_.contains(gpu.id) || stuck_.contains(peer.id))) return false;
  return !is_lost(gpu.id) && machine_.driver().set_peer_access(gpu.id, peer.id, on);
} catch (const Stuck& stuck) {
  stuck_.insert(gpu.id);
  lose(gpu, stuck);
  return false;
}

bool Bench::guarded(const Fields& at, const std::set<int>& involved, const std::function<void()>& work) {
  if (std::ranges::any_of(involved, [&](int gpu) { return is_lost(gpu); })) return false;
  try {
    work();
    return true;
  } catch (const Stuck& stuck) {
    probe_.fact("stall", at + Fields{{"hung", true}, {"what", std::string("a copy hung: ") + stuck.what()}});
  }
  for (const int id : involved) workspace_->abandon(id);
  // If stuck work blocks a GPU's engines, its other routes would hang too and take the blame.
  for (const Gpu& gpu : machine_.gpus()) {
    if (!involved.contains(gpu.id)) continue;
    stuck_.insert(gpu.id);
    try {
      const Copy check{workspace_->on_gpu(gpu.id).in.part(0, kChainBytes),
                       workspace_->host_chain(near_numa(gpu)), gpu.id};
      const Copy back{workspace_->on_host(probe_, {near_numa(gpu)}).in.part(0, kChainBytes), check.dst,
                      gpu.id};
      for (const Copy& copy : {check, back}) machine_.driver().time_copies({&copy, 1}, true, timeout_s_, {});
    } catch (const std::runtime_error& error) {
      lose(gpu, error);
    }
  }
  return false;
}

std::vector<double> Bench::time_once(const std::vector<Copy>& copies) {
  double timeout_s = timeout_s_;
  for (const Copy& copy : copies) timeout_s += static_cast<double>(copy.repeats * copy.src.size) / kCrawlRate;
  Timing timing = machine_.driver().time_copies(copies, gated_, timeout_s, {});
  // Once may be this thread losing its core. Twice means that queueing blocks on this route.
  if (gated_ && !timing.gated) timing = machine_.driver().time_copies(copies, true, timeout_s, {});
  gated_ = timing.gated;
  return timing.seconds;
}

std::optional<Samples> Bench::exercise(const Route& route, size_t size_bytes,
                                       const std::function<Samples(const Loop&)>& take) {
  std::vector<Copy> copies = sized(route, size_bytes);
  std::set<int> involved;
  for (const Copy& copy : copies) involved.insert({copy.src.gpu, copy.dst.gpu});
  gated_ = route.gate;
  overlapped_ = true;
  uint64_t opposition = kLeastOpposition;
  const auto time = [&](uint64_t iterations) {
    for (;; opposition *= 2) {
      const uint64_t opposing_repeats = std::min(opposition * iterations, 2 * kMostQueued);
      for (size_t i = 0; i < copies.size(); ++i)
        copies[i].repeats = i < route.copies.size() ? iterations : opposing_repeats;
      const std::vector<double> seconds = time_once(copies);
      const double measured_s = std::ranges::max(std::span(seconds).first(route.copies.size()));
      if (route.opposing.empty()) return measured_s;
      // Without the gate, or after the opposing copy has ended, a copy has the link to itself.
      const bool opposed =
          gated_ && std::ranges::min(std::span(seconds).last(route.opposing.size())) >= measured_s;
      if (!opposed && gated_ && opposition < kMostOpposition) continue;
      overlapped_ &= opposed;
      return measured_s;
    }
  };
  Samples samples;
  std::optional<size_t> wrong;
  const bool finished = guarded(route.at, involved, [&] {
    workspace_->prepare(copies);
    samples = take({.time = time,
                    .min_sample_s = kSampleS,
                    .max_iterations = kMostQueued / (route.opposing.empty() ? 1 : 2 * kLeastOpposition)});
    // An opposing copy has a route of its own, which verifies it and takes the blame.
    for (size_t i = 0; probe_.verify() && !wrong && i < route.copies.size(); ++i)
      wrong = workspace_->find_corruption(copies[i]);
  });
  if (wrong)
    probe_.corrupt(route.at + Fields{{"bytes", size_bytes}},
                   fmt::format("byte {} of the copy arrived wrong", *wrong));
  return finished && !wrong ? std::optional(samples) : std::nullopt;
}

void Bench::report(const Route& route, const char* metric, size_t size_bytes, const Samples& samples) const {
  const auto work =
      static_cast<double>(std::string_view(metric) == "latency" ? 1 : size_bytes * route.copies.size());
  Fields details{{"gated", gated_}};
  if (!route.opposing.empty()) details = details + Fields{{"overlapped", overlapped_}};
  probe_.report({.metric = metric,
                 .work = work,
                 .at = route.at + Fields{{"bytes", size_bytes}},
                 .details = details,
                 .operation = HS_OPERATION_GPU_COPY},
                samples);
}

bool Bench::trial(const Route& route) {
  const auto samples = exercise(route, kTrialBytes, three_singles);
  if (!samples) return false;
  const double best_s = std::ranges::min(samples->values);
  if (best_s < kTrialBytes / kCrawlRate) return true;
  probe_.fact("stall",
              route.at + Fields{{"hung", false},
                                {"what", fmt::format("a copy of 1 MiB took {:.3g} ms", 1e3 * best_s)}});
  report(route, "bandwidth", kTrialBytes, *samples);
  if (const auto tiny = exercise(route, kLatencyBytes, three_singles))
    report(route, "latency", kLatencyBytes, *tiny);
  return false;
}

bool Bench::bandwidth(const Route& route, size_t size_bytes) {
  const auto samples = exercise(route, size_bytes, [&](const Loop& loop) { return probe_.sample(loop); });
  if (samples) report(route, "bandwidth", size_bytes, *samples);
  return samples.has_value();
}

bool Bench::copy_latency(const Route& route) {
  const auto samples = exercise(route, kLatencyBytes, [&](const Loop& loop) { return probe_.sample(loop); });
  if (samples) report(route, "latency", kLatencyBytes, *samples);
  return samples.has_value();
}

bool Bench::load_latency(const Fields& at, int gpu, Memory chain) {
  uint32_t node = 0;
  bool strayed = false;
  Samples samples;
  const auto time = [&](uint64_t hops) {
    const Chased chased = machine_.driver().chase(gpu, chain, node, hops, timeout_s_);
    for (uint64_t hop = 0; hop < hops; ++hop) node = next_node(node);
    strayed |= chased.node != node;
    return chased.seconds;
  };
  if (!guarded(at, {gpu, chain.gpu}, [&] {
        samples = probe_.sample({.time = time, .min_sample_s = kSampleS, .max_iterations = kChainNodes});
      }))
    return false;
  if (strayed) {
    probe_.corrupt(at, "a chain of loads ended on the wrong node");
    return false;
  }
  probe_.report(
      {.metric = "latency", .at = at + Fields{{"engine", "load"}}, .operation = HS_OPERATION_GPU_ACCESS},
      samples);
  return true;
}

std::optional<Memory> Bench::chain_on(const Gpu& gpu) {
  const Copy upload{workspace_->on_gpu(gpu.id).out.part(0, kChainBytes),
                    workspace_->host_chain(near_numa(gpu)), gpu.id};
  const bool done = guarded({{"src", "host"}, {"dst", gpu.name}, {"path", "host"}}, {gpu.id}, [&] {
    machine_.driver().time_copies({&upload, 1}, false, timeout_s_, {});
  });
  return done ? std::optional(upload.dst) : std::nullopt;
}

}  // namespace hopscope::gpu
