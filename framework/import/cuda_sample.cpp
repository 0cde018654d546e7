// The CUDA samples' p2pBandwidthLatencyTest. Its GB is 10^9 bytes.
#include "import/matrix.hpp"

#include <fmt/format.h>

#include <charconv>
#include <set>

namespace hopscope {
namespace {

// "Device: 0, NVIDIA A100, pciBusID: 3b, pciDeviceID: 0, pciDomainID:0", in hexadecimal.
Object device_of(const Line& line) {
  const auto hex = [&](std::string_view label) {
    const std::string_view rest =
        trim(std::string_view(line.spaced)
                 .substr(line.says(label) ? line.spaced.find(label) + label.size() : line.spaced.size()));
    unsigned value = 0;
    std::from_chars(rest.data(), rest.data() + rest.size(), value, 16);
    return value;
  };
  const Strings parts = split(line.spaced, ",");
  return {{"kind", "gpu"},
          {"name", gpu_name(static_cast<int64_t>(*line.number_after("Device:")))},
          {"model", parts[std::min<size_t>(1, parts.size() - 1)]},
          {"pci", fmt::format("{:04x}:{:02x}:{:02x}.0", hex("pciDomainID:"), hex("pciBusID:"),
                              hex("pciDeviceID:"))}};
}

Measurement figure_of(const Line& title, int64_t row, int64_t column) {
  // The row's GPU does the work, so in a read matrix the data moves from column to row.
  const bool reads = title.says("P2P Reads");
  const bool both = title.says("Bidirectional");
  const bool latency = title.says("Latency");
  Conventions conventions{.operation = Operation::gpu_copy,
                          .directions = both ? Directions::sum : Directions::one,
                          .statistic = Statistic::mean};
  if (row == column && !latency) conventions.bytes = Counting::read_plus_written;
  return make_measurement(row == column ? "local" : "peer", latency ? "latency" : "bandwidth", 0, conventions,
                          {{"src", gpu_name(reads ? column : row)},
                           {"dst", gpu_name(reads ? row : column)},
                           {"path", row == column ? "local" : "peer"},
                           {"peer_access", title.says("P2P=Enabled")},
                           {"access", reads ? "read" : "write"},
                           {"traffic", both ? "two_way" : "one_way"}});
}

class SampleReader {
 public:
  explicit SampleReader(Paste& paste) : paste_(paste) {}

  void read() {
    for (size_t i = 0; i < paste_.lines.size(); ++i) {
      Line& line = paste_.lines[i];
      if (line.says("GPU Bandwidth Latency Test]")) end_run();
      if (line.says("pciBusID:") && line.number_after("Device:")) run(line).facts.push_back(device_of(line));
      if (const auto from = line.number_after("Device="), to = line.number_after("Access Peer Device=");
          from && to) {
        set_capable(line, static_cast<int64_t>(*from), static_cast<int64_t>(*to), !line.says("CANNOT"));
      }
      if (line.says("P2P Connectivity Matrix")) {
        read_titled(i, [&](int64_t row, int64_t column, const std::string& text) {
          set_capable(line, row, column, text == "1");
        });
      } else if (line.says("P2P=") && line.says("Matrix") && (line.says("(GB/s)") || line.says("(us)"))) {
        read_titled(i, [&](int64_t row, int64_t column, const std::string& text) {
          add_figure(*run_, figure_of(line, row, column), text, line.says("(us)") ? 1e-6 : 1e9);
        });
      } else if (run_ != nullptr && line.words.front() == "CPU") {
        // How long the host took to queue each copy: no property of the link.
        Run& run = *run_;
        if (read_matrix(paste_, i, 1, true, run, [](int64_t, int64_t, const std::string&) {}) > 0) {
          run.settings.set("left_out", "the CPU matrices, which are the time to queue a copy");
        }
      }
    }
    end_run();
  }

 private:
  // Broken peer access hangs the sample just where it turns access on.
  void end_run() {
    const auto is_direct = [](const Measurement& m) {
      return m.at.flag("peer_access") && m.at.text("path") == "peer";
    };
    if (run_ != nullptr && !titles_.empty() && std::ranges::none_of(run_->measurements, is_direct) &&
        std::ranges::any_of(run_->facts, [](const Object& fact) { return fact.flag("peer_capable"); })) {
      run_->facts.insert(run_->facts.begin(),
                         {{"kind", "incomplete"},
                          {"what",
                           "it stops before any figure with peer access (if it hung there, peer access is "
                           "broken, most often by ACS with the IOMMU)"}});
    }
    run_ = nullptr;
  }

  Run& run(const Line& line) {
    if (run_ == nullptr) {
      run_ = &paste_.add_run("p2pBandwidthLatencyTest", line);
      titles_.clear();
      links_.clear();
    }
    return *run_;
  }

  void set_capable(const Line& line, int64_t from, int64_t to, bool capable) {
    Run& current = run(line);
    if (from == to || !links_.insert({from, to}).second) return;
    current.facts.push_back(
        {{"kind", "link"}, {"src", gpu_name(from)}, {"dst", gpu_name(to)}, {"peer_capable", capable}});
  }

  // A title that comes again starts another run of the sample.
  void read_titled(size_t index, const MatrixCell& cell) {
    Line& title = paste_.lines[index];
    if (titles_.contains(title.spaced)) end_run();
    Run& current = run(title);
    titles_.insert(title.spaced);
    title.claimed = true;
    const bool only_cpu = index + 1 < paste_.lines.size() && paste_.lines[index + 1].words.front() == "CPU";
    if (only_cpu || read_matrix(paste_, index + 1, 1, true, current, cell) == 0)
      Paste::incomplete(current, fmt::format("no matrix follows the title at line {}", title.number));
  }

  Paste& paste_;
  Run* run_ = nullptr;
  std::set<std::string> titles_;
  std::set<std::pair<int64_t, int64_t>> links_;
};

}  // namespace

void import_cuda_sample(Paste& paste) { SampleReader(paste).read(); }

}  // namespace hopscope
