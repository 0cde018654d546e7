// Which way MPI's traffic goes, and the settings that steer it.
#include "analysis/experiments.hpp"
#include "analysis/rule.hpp"
#include "fake_root.hpp"
#include "investigate/changes.hpp"
#include "investigate/eager_settings.hpp"

#include <hopscope/interfaces.hpp>

namespace hopscope {
namespace {

constexpr double kMessageBytes = 0x1p20;

// Makes /sys/class, in which each interface has sent a share of one message.
class Classes {
 public:
  Classes& ethernet(const std::string& name, double share, const std::string& above = "") {
    const std::string folder = "net/" + name + "/";
    files_.insert(files_.end(),
                  {{folder + "carrier", "1"}, {folder + "speed", "25000"}, {folder + "mtu", "1500"}});
    if (!above.empty()) files_.emplace_back(folder + "lower_" + above, "");
    counters_.emplace_back(folder + "statistics/tx_bytes", share * kMessageBytes);
    return *this;
  }

  Classes& rdma(const std::string& name, const std::string& counter, double unit_bytes, double share) {
    const std::string folder = "infiniband/" + name + "/ports/1/";
    files_.insert(files_.end(), {{folder + "state", "4: ACTIVE"},
                                 {folder + "rate", "200 Gb/sec (4X HDR)"},
                                 {folder + "gid_attrs/ndevs/0", "eth0"}});
    counters_.emplace_back(folder + counter, share * kMessageBytes / unit_bytes);
    return *this;
  }
  Classes& infiniband(const std::string& name, double share) {
    return rdma(name, "counters/port_xmit_data", 4, share);
  }

  // As "protocol name".
  [[nodiscard]] std::string carrier() const {
    const auto found = mpi::carrier_of(kMessageBytes, reading(0), reading(1));
    return found ? found->protocol + " " + found->name : "unseen";
  }

 private:
  [[nodiscard]] std::vector<mpi::Interface> reading(double messages) const {
    Files files = files_;
    for (const auto& [path, count] : counters_)
      files.emplace_back(path, fmt::format("{:.0f}", 123456 + messages * count));
    const Path root = make_root("class", files);
    auto interfaces = mpi::interfaces(root);
    std::filesystem::remove_all(root);
    return interfaces;
  }

  Files files_;
  std::vector<std::pair<std::string, double>> counters_;
};

TEST(Transport, IsSeenOnDevicesWithOnlyTheirDriversCounters) {
  EXPECT_EQ(Classes().ethernet("eth0", 0.001).rdma("efa_0", "hw_counters/tx_bytes", 1, 1.02).carrier(),
            "rdma efa_0:1");
  EXPECT_EQ(Classes().rdma("irdma0", "hw_counters/ip4OutOctets", 1, 1.05).carrier(), "rdma irdma0:1");
  // Soft-RoCE counts packets, and the Ethernet device below it counts their bytes.
  EXPECT_EQ(Classes().ethernet("eth0", 1.06).rdma("rxe0", "hw_counters/sent_pkts", 1024, 1).carrier(),
            "rdma rxe0:1");
  EXPECT_EQ(Classes().ethernet("eth0", 1.05).rdma("efa_0", "hw_counters/tx_bytes", 1, 0).carrier(),
            "tcp eth0");
}

TEST(Transport, IsSeenOnAnyNumberOfRails) {
  for (const int rails : {1, 2, 4, 8, 16}) {
    Classes classes;
    classes.ethernet("eth0", 0.002).infiniband("idle", 0);
    for (int rail = 0; rail < rails; ++rail) classes.infiniband(fmt::format("mlx5_{}", rail), 1.01 / rails);
    const std::string carrier = classes.carrier();
    EXPECT_TRUE(carrier.starts_with("rdma mlx5_0:1")) << carrier;
    EXPECT_EQ(std::ranges::count(carrier, '+'), rails - 1) << carrier;
  }
  EXPECT_EQ(Classes()
                .ethernet("a", 0.5)
                .ethernet("a.7", 0.5, "a")
                .ethernet("b", 0.5)
                .ethernet("b.7", 0.5, "b")
                .carrier(),
            "tcp a+b");
}

TEST(Transport, TcpOverInfinibandIsTcpWhateverTheNames) {
  EXPECT_EQ(Classes().ethernet("zib0", 1.03).infiniband("hfi1_0", 1.04).carrier(), "tcp zib0");
}

TEST(Transport, OtherTrafficIsNotTakenForIt) {
  EXPECT_EQ(Classes().ethernet("eth0", 0.2).infiniband("mlx5_0", 0).carrier(), "unseen");
  EXPECT_EQ(Classes().ethernet("eth0", 40).infiniband("mlx5_0", 9).carrier(), "unseen");
}

Run run_with(const std::vector<Object>& facts) {
  return {.name = "run", .plugin = "mpi_net", .facts = facts};
}
Object transport(const char* path, const char* protocol) {
  return {{"kind", "transport"}, {"path", path}, {"protocol", protocol}};
}

TEST(Transport, CountsAsCheckedOnlyIfItIsKnown) {
  const auto is_checked = [](const std::vector<Object>& facts) {
    return !slow_path({.runs = {run_with(facts)}}).checked.empty();
  };
  EXPECT_TRUE(is_checked({transport("net", "rdma")}));
  EXPECT_TRUE(is_checked({transport("shm", "unseen")}));
  EXPECT_FALSE(is_checked({transport("net", "unseen")}));
  EXPECT_FALSE(is_checked({transport("net", "rdma"), transport("net", "unseen")}));
  EXPECT_FALSE(is_checked({transport("loopback", "tcp")}));
}

TEST(Settings, EveryVariableThatIsBlamedIsReset) {
  hopscope::Run run = run_with({transport("shm", "tcp")});
  run.environment = {{"FI_PROVIDER", "tcp"}, {"I_MPI_FABRICS", "ofi"}, {"UCX_LOG_LEVEL", "info"}};
  EXPECT_EQ(slow_path({.runs = {run}}).findings.at(0).evidence.at(0),
            "The run had FI_PROVIDER=tcp I_MPI_FABRICS=ofi.");
  EXPECT_EQ(free_transports(run).text(), "I_MPI_FABRICS=shm:ofi and unset FI_PROVIDER");
}

TEST(Settings, OfTheEagerLimitFollowTheLibraryAndItsTransport) {
  const auto first_variables = [](const char* library, const Object& way, double bytes = 65536) {
    Strings names;
    for (const Object& setting :
         eager_settings(run_with({{{"kind", "mpi"}, {"library", library}}, way}), bytes))
      names.push_back(setting.begin()->name);
    return join(names);
  };
  const Object shm = transport("shm", "unseen");
  EXPECT_EQ(first_variables("MVAPICH Version: 4.1", shm),
            "MVP_CH4_IPC_CMA_P2P_THRESHOLD, MVP_CH4_MVP_SHM_POSIX_CELL_SIZE");
  EXPECT_EQ(first_variables("MVAPICH2 Version : 2.3.7", shm), "MV2_SMP_EAGERSIZE");
  EXPECT_EQ(first_variables("Open MPI v4.1.6, package", shm),
            "UCX_RNDV_THRESH, OMPI_MCA_btl_vader_eager_limit");
  EXPECT_EQ(first_variables("Open MPI v5.0.11, package", transport("net", "tcp")),
            "UCX_RNDV_THRESH, OMPI_MCA_btl_tcp_eager_limit");
  EXPECT_EQ(first_variables("Open MPI v5.0.11, package", shm, 0x1p27), "UCX_RNDV_THRESH");
}

// What a trial says in which a threefold step stays as it was.
Verdict verdict_on(const char* cause, const std::vector<Object>& facts_with_change,
                   const Object& details_with_change) {
  const auto figure = [](int64_t bytes, double time_s, const Object& details) {
    Measurement m = make_measurement("pingpong", "latency", time_s, {}, {{"bytes", bytes}});
    m.stats = Stats{.launches = std::vector(7, time_s)};
    m.details = details;
    return m;
  };
  Run baseline = run_with({{{"kind", "eager_limit"}, {"bytes", 8192}}});
  baseline.measurements = {figure(8192, 1e-6, {}), figure(16384, 3e-6, {})};
  const SeenStep step{&baseline, &baseline.measurements.front(), &baseline.measurements.back(), 0, 0, 0, 0,
                      0};
  baseline.experiment = {{"about", step.id()}, {"role", "trial"}, {"below_bytes", 8192}, {"bytes", 16384}};
  Run trial = baseline;
  trial.experiment.set("change", "A=1").set("cause", cause);
  trial.facts = facts_with_change;
  trial.measurements.back().details = details_with_change;
  return trials_of({.runs = {baseline, trial}}, step).at(0).verdict;
}

TEST(Settings, RuleACauseOutOnlyIfTheyAreSeenToTakeHold) {
  const auto limit = [](int bytes) {
    return std::vector<Object>{{{"kind", "eager_limit"}, {"bytes", bytes}}};
  };
  EXPECT_EQ(verdict_on("protocol_switch", limit(32768), {}), Verdict::ruled_out);
  EXPECT_EQ(verdict_on("protocol_switch", limit(8192), {}), Verdict::untested);
  EXPECT_EQ(verdict_on("protocol_switch", limit(4096), {}), Verdict::untested);
  EXPECT_EQ(verdict_on("protocol_switch", {}, {}), Verdict::untested);
  EXPECT_EQ(verdict_on("allocator_mmap", {}, {{"page_faults_per_message", 0.0}}), Verdict::ruled_out);
  EXPECT_EQ(verdict_on("allocator_mmap", {}, {{"page_faults_per_message", 4.0}}), Verdict::untested);
}

}  // namespace
}  // namespace hopscope
