// The Intel MPI Benchmarks, IMB-MPI1. Their times are means over repetitions.
#include "common/units.hpp"
#include "import/paste.hpp"

#include <fmt/format.h>

#include <cmath>

namespace hopscope {
namespace {

class ImbReader {
 public:
  explicit ImbReader(Paste& paste) : paste_(paste) {}

  void read() {
    for (size_t i = 0; i < paste_.lines.size(); ++i) {
      const Line& line = paste_.lines[i];
      if (line.says("Intel") && line.says("MPI Benchmark") && line.says("part"))
        start(line, "IMB-MPI1 " + line.words[std::min(line.words.size() - 1, version_word(line))]);
      if (line.says("# Benchmarking ")) {
        if (run_ == nullptr) start(line, "IMB-MPI1");
        test_ = lower(line.words.back());
        std::erase(promised_, test_);
        listing_ = false;
        ranks_.reset();
      }
      if (listing_ && line.words.size() == 2 && line.words[0] == "#")
        promised_.push_back(lower(line.words[1]));
      listing_ |= line.says("List of Benchmarks to run") && run_ != nullptr;
      if (const auto bytes = line.number_after("Maximum message length in bytes:")) largest_bytes_ = bytes;
      if (const auto ranks = line.number_after("#processes =")) ranks_ = static_cast<int64_t>(*ranks);
      if (has(line.words, "#repetitions")) read_table(i);
    }
    finish();
  }

 private:
  static size_t version_word(const Line& line) {
    return static_cast<size_t>(
        std::ranges::find_if(line.words, [](const std::string& word) { return word.ends_with(','); }) -
        line.words.begin());
  }

  void start(const Line& line, const std::string& tool) {
    finish();
    run_ = &paste_.add_run(split(tool, ",").front(), line);
    largest_bytes_.reset();
  }

  void finish() {
    if (!promised_.empty()) Paste::incomplete(*run_, "it lists but lacks " + join_some(promised_, 4));
    promised_.clear();
    listing_ = false;
  }

  [[nodiscard]] std::string cell(const Line& row, std::string_view name) const {
    const auto found = std::ranges::find(columns_, name);
    return found != columns_.end() ? row.words[static_cast<size_t>(found - columns_.begin())] : "";
  }

  [[nodiscard]] std::string slowest(const Line& row) const {
    return cell(row, "t[usec]") + cell(row, "t_max[usec]");
  }

  // Older versions' Mbytes are 2^20 bytes and newer ones' 10^6. The table itself tells which, with or
  // without its banner: an iteration moves a power of two of messages.
  [[nodiscard]] std::optional<double> megabyte(const Line& row) const {
    const double printed = to_number(cell(row, "Mbytes/sec")).value_or(0);
    const double time_us = to_number(slowest(row)).value_or(0);
    const double rate = time_us >= 0.5 ? 1e6 / time_us : to_number(cell(row, "Msg/sec")).value_or(0);
    for (const double candidate : {1e6, 0x1p20}) {
      const double messages =
          std::log2(printed * candidate / (rate * to_number(cell(row, "#bytes")).value_or(0)));
      if (printed >= 0.5 && std::abs(messages - std::round(messages)) < 0.03) return candidate;
    }
    return std::nullopt;
  }

  void add_row(const Line& row, std::optional<double> megabyte_bytes) {
    const bool collective = !has(columns_, "Mbytes/sec");
    Conventions conventions{.operation = collective ? Operation::collective : Operation::message,
                            .statistic = Statistic::mean,
                            .ranks = has(columns_, "t_max[usec]") ? Ranks::slowest : Ranks::none};
    Object at{{"buffers", "reused"}};
    if (const auto bytes = to_count(cell(row, "#bytes"))) at.set("bytes", *bytes);
    if (ranks_) at.set("ranks", *ranks_);
    if (to_number(cell(row, "defects")) > 0)
      run_->facts.push_back(
          Object{{"kind", "corruption"}, {"test", test_}, {"what", "IMB counted defects"}}.merge(at));
    Measurement latency = make_measurement(test_, "latency", 0, conventions, at);
    if (const auto mean = to_number(cell(row, "t_avg[usec]")); mean && is_plausible(*mean))
      latency.details.set("mean_over_ranks_s", 1e-6 * *mean);
    add_figure(*run_, latency, slowest(row), 1e-6);
    // These count what a rank sends plus what it receives.
    if (contains(test_, "sendrecv") || contains(test_, "exchange") || contains(test_, "biband"))
      conventions.directions = Directions::sum;
    if (megabyte_bytes && at.integer("bytes") > 0)
      add_figure(*run_, make_measurement(test_, "bandwidth", 0, conventions, at), cell(row, "Mbytes/sec"),
                 *megabyte_bytes);
    add_figure(*run_, make_measurement(test_, "rate", 0, conventions, at), cell(row, "Msg/sec"), 1);
  }

  void read_table(size_t index) {
    Line& header = paste_.lines[index];
    if (header.words.front() != "#bytes" && header.words.front() != "#repetitions") return;
    if (run_ == nullptr) start(header, "IMB-MPI1");
    if (test_.empty()) test_ = "unnamed";
    header.claimed = true;
    columns_ = header.words;
    const auto rows = paste_.size_rows(index, columns_.size(), *run_);
    std::optional<double> megabyte_bytes;
    for (const Line* row : rows) megabyte_bytes = megabyte(*row) ? megabyte(*row) : megabyte_bytes;
    if (!megabyte_bytes && !rows.empty() && has(columns_, "Mbytes/sec")) {
      paste_.note(
          header,
          "the table does not show whether its Mbytes are 2^20 or 10^6 bytes, so only its times were read");
    }
    for (const Line* row : rows) add_row(*row, megabyte_bytes);
    const double last_bytes = rows.empty() ? 0 : to_number(cell(*rows.back(), "#bytes")).value_or(INFINITY);
    if (!rows.empty() && last_bytes < largest_bytes_) {
      Paste::incomplete(*run_, fmt::format("{} stops at {} of {}", test_, human_bytes(last_bytes),
                                           human_bytes(*largest_bytes_)));
    }
    test_.clear();
  }

  Paste& paste_;
  Run* run_ = nullptr;
  std::string test_;
  Strings columns_;
  Strings promised_;
  bool listing_ = false;
  std::optional<double> largest_bytes_;
  std::optional<int64_t> ranks_;
};

}  // namespace

void import_imb(Paste& paste) { ImbReader(paste).read(); }

}  // namespace hopscope
