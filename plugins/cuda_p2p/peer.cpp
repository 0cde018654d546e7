// Between GPUs: every ordered pair, staged and direct, then one to all and all to one.
#include "bench.hpp"

namespace hopscope::gpu {
namespace {

// Peer access between one GPU and others, for as long as this lives. A GPU may have only 8 peers
// without an NVSwitch, so it is not simply left on.
class PeerAccess {
 public:
  PeerAccess(Bench& bench, const Gpu& hub, const std::vector<Gpu>& others) : bench_(bench), hub_(hub) {
    Driver& driver = bench.machine().driver();
    for (const Gpu& peer : others) {
      if (!driver.can_access_peer(hub.id, peer.id) || !driver.can_access_peer(peer.id, hub.id)) continue;
      if (!bench.set_peer_access(hub, peer, true)) continue;
      if (bench.set_peer_access(peer, hub, true)) {
        peers_.push_back(peer);
      } else {
        bench.set_peer_access(hub, peer, false);
      }
    }
  }
  PeerAccess(const PeerAccess&) = delete;
  PeerAccess& operator=(const PeerAccess&) = delete;
  ~PeerAccess() noexcept(false) {
    if (std::uncaught_exceptions() > 0) return;
    for (const Gpu& peer : peers_) {
      bench_.set_peer_access(hub_, peer, false);
      bench_.set_peer_access(peer, hub_, false);
    }
  }

  [[nodiscard]] const std::vector<Gpu>& peers() const { return peers_; }

 private:
  Bench& bench_;
  const Gpu& hub_;
  std::vector<Gpu> peers_;
};

struct Mode {
  bool direct;
  Engine engine = Engine::copy;
  std::string access = "write";

  [[nodiscard]] Fields at() const {
    return {{"path", "peer"}, {"peer_access", direct}, {"engine", name_of(engine)}, {"access", access}};
  }
};

class PeerTest {
 public:
  explicit PeerTest(Bench& bench) : bench_(bench), probe_(bench.probe()) {}

  // Staged copies come first: peer access cannot be turned off again on a GPU with stuck work.
  void run() {
    const std::vector<Gpu> gpus = bench_.machine().gpus();
    for (const bool direct : {false, true}) {
      if (!probe_.has_word("peer_access", direct ? "on" : "off")) continue;
      for (size_t a = 0; a < gpus.size(); ++a) {
        for (size_t b = a + 1; b < gpus.size(); ++b) pair(gpus[a], gpus[b], direct);
      }
    }
    if (!probe_.has_word("variants", "together") || !probe_.has_word("peer_access", "on")) return;
    for (const Gpu& hub : gpus) fan(hub);
  }

 private:
  [[nodiscard]] std::vector<Mode> modes(bool direct) const {
    if (!direct) return {{false}};  // a kernel cannot reach memory without peer access
    std::vector<Mode> out;
    for (const Engine engine : bench_.engines()) {
      for (const std::string& access : probe_.list<std::string>("access"))
        out.push_back({true, engine, access});
    }
    return out;
  }

  Copy copy(const Gpu& src, const Gpu& dst, const Mode& mode) {
    return {bench_.workspace().on_gpu(dst.id).in, bench_.workspace().on_gpu(src.id).out,
            mode.access == "write" ? src.id : dst.id, mode.engine};
  }

  [[nodiscard]] Fields link(const Gpu& src, const Gpu& dst) const {
    return {{"src", src.name}, {"dst", dst.name}, {"link_class", bench_.machine().link_class(src, dst)}};
  }

  Route route(const Gpu& src, const Gpu& dst, const Mode& mode, const std::string& traffic) {
    Route route{link(src, dst) + mode.at() + Fields{{"traffic", traffic}}, {copy(src, dst, mode)}};
    if (traffic == "two_way") route.opposing = {copy(dst, src, mode)};
    return route;
  }

  void pair(const Gpu& a, const Gpu& b, bool direct) {
    if (bench_.is_lost(a.id) || bench_.is_lost(b.id)) return;
    const PeerAccess access(bench_, a, direct ? std::vector{b} : std::vector<Gpu>{});
    if (direct && access.peers().empty()) return;
    const bool forward = one_way(a, b, direct);
    const bool backward = !bench_.is_lost(a.id) && !bench_.is_lost(b.id) && one_way(b, a, direct);
    const bool sound =
        forward && backward && sweep(a, b, direct, "two_way") && sweep(b, a, direct, "two_way");
    if (direct && sound) sound_.insert({{a.id, b.id}, {b.id, a.id}});
  }

  bool one_way(const Gpu& src, const Gpu& dst, bool direct) {
    for (const Mode& mode : modes(direct)) {
      if (!bench_.trial(route(src, dst, mode, "one_way"))) return false;
    }
    if (!sweep(src, dst, direct, "one_way")) return false;
    if (!probe_.has_word("variants", "latency")) return true;
    if (!bench_.copy_latency(route(src, dst, {direct}, "one_way"))) return false;
    if (!direct) return true;
    const auto chain = bench_.chain_on(src);
    return chain && bench_.load_latency(link(src, dst) + Fields{{"path", "peer"}, {"peer_access", true}},
                                        dst.id, *chain);
  }

  bool sweep(const Gpu& src, const Gpu& dst, bool direct, const std::string& traffic) {
    if (!probe_.has_word("variants", "single") || !probe_.has_word("traffic", traffic)) return true;
    for (const Mode& mode : modes(direct)) {
      for (const size_t size_bytes : bench_.link_sizes()) {
        if (!bench_.bandwidth(route(src, dst, mode, traffic), size_bytes)) return false;
      }
    }
    return true;
  }

  // The peers share the largest size between them, so that the hub's one buffer takes all of it.
  void fan(const Gpu& hub) {
    std::vector<Gpu> others = bench_.working_gpus();
    std::erase_if(others, [&](const Gpu& peer) { return !sound_.contains({hub.id, peer.id}); });
    if (bench_.is_lost(hub.id) || others.size() < 2) return;
    const PeerAccess access(bench_, hub, others);
    if (access.peers().size() < 2) return;
    const size_t share_bytes =
        std::max<size_t>(bench_.link_sizes().back() / access.peers().size() / 256 * 256, 256);
    for (const Mode& mode : modes(true)) {
      const Fields at = mode.at() + Fields{{"traffic", "one_way"}, {"gpus", access.peers().size()}};
      Route to_all{Fields{{"src", hub.name}, {"dst", "all"}} + at, {}};
      Route from_all{Fields{{"src", "all"}, {"dst", hub.name}} + at, {}};
      for (const Gpu& peer : access.peers()) {
        to_all.copies.push_back(copy(hub, peer, mode));
        Copy inward = copy(peer, hub, mode);
        inward.dst = inward.dst.part(from_all.copies.size() * share_bytes, share_bytes);
        from_all.copies.push_back(inward);
      }
      if (!bench_.bandwidth(to_all, share_bytes) || !bench_.bandwidth(from_all, share_bytes)) return;
    }
  }

  Bench& bench_;
  const Probe& probe_;
  std::set<std::pair<int, int>> sound_;  // pairs whose direct access works
};

}  // namespace

void test_peer(Bench& bench) {
  if (bench.machine().gpus().size() < 2) throw Skip("peer needs two GPUs, and one is visible");
  PeerTest(bench).run();
}

}  // namespace hopscope::gpu
