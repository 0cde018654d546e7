// The OSU micro-benchmarks, 3.x to 7.x. They print means, and their MB is 10^6 bytes.
#include "import/paste.hpp"

#include <utility>

namespace hopscope {
namespace {

// "# Size Avg Latency(us) Iterations" gives size, avg latency(us), iterations.
Strings columns_of(const Line& header) {
  Strings columns;
  std::string name;
  for (const std::string& word : split(lower(header.spaced), " #")) {
    name += name.empty() || word.starts_with('(') ? word : " " + word;
    if (word.ends_with(')') ||
        has({"size", "mb/s", "messages/s", "iterations", "validation", "errors"}, name))
      columns.push_back(std::exchange(name, {}));
  }
  return columns;
}

bool is_header(const Line& line) {
  return (line.spaced.starts_with("# Size ") && (line.says("(us)") || line.says("MB/s"))) ||
         line.spaced.starts_with("# Avg Latency(us)");
}

struct Benchmark {
  std::string test;
  Conventions conventions{.operation = Operation::message, .statistic = Statistic::mean};
  Object at{{"buffers", "reused"}};
};

// `title` is what stands between "OSU MPI" and "Test", in lower case.
Benchmark identify(const std::string& title) {
  Benchmark benchmark;
  for (const std::string& word : split(title)) {
    const auto names = [&](const char* stem) { return contains(word, stem); };
    if (!std::ranges::any_of(std::array{"gather", "scatter", "reduce", "broadcast", "barrier", "all-to-all"},
                             names))
      continue;
    benchmark.test = (contains(title, "non-blocking") ? "i" : "") +
                     (word.starts_with("all-to-all") ? "alltoall" + word.substr(10) : word);
    benchmark.conventions.operation = Operation::collective;
    return benchmark;
  }
  benchmark.test = title == "latency"                    ? "pingpong"
                   : title == "bi-directional bandwidth" ? "bibandwidth"
                   : contains(title, "message rate")     ? "multi_pair"
                                                         : join(split(title), "_");
  if (contains(title, "bi-directional")) benchmark.conventions.directions = Directions::sum;
  return benchmark;
}

void add_row(Run& run, Benchmark benchmark, const Strings& columns, const Line& row) {
  const auto cell = [&](std::string_view name) {
    const auto found = std::ranges::find(columns, name);
    return found != columns.end() ? row.words[static_cast<size_t>(found - columns.begin())] : "";
  };
  if (const auto bytes = to_count(cell("size"))) benchmark.at.set("bytes", *bytes);
  if (cell("validation") == "Fail" || to_number(cell("errors")) > 0) {
    run.facts.push_back(
        Object{{"kind", "corruption"}, {"test", benchmark.test}, {"what", "OSU's validation failed"}}.merge(
            benchmark.at));
  }
  const auto figure = [&](const char* metric) {
    return make_measurement(!benchmark.test.empty() ? benchmark.test : metric, metric, 0,
                            benchmark.conventions, benchmark.at);
  };
  if (has(columns, "bi-bandwidth(mb/s)")) benchmark.conventions.directions = Directions::sum;
  for (const char* name : {"bandwidth(mb/s)", "bi-bandwidth(mb/s)", "mb/s"})
    add_figure(run, figure("bandwidth"), cell(name), 1e6);
  add_figure(run, figure("rate"), cell("messages/s"), 1);

  Measurement latency = figure("latency");
  const std::string mean = cell("latency(us)") + cell("avg latency(us)") + cell("pure comm.(us)");
  const bool collective = benchmark.conventions.operation == Operation::collective;
  // A collective is over when its slowest rank is.
  const bool has_slowest =
      collective && to_number(cell("max latency(us)")) && is_plausible(to_number(mean).value_or(1e99));
  if (collective) latency.conventions.ranks = has_slowest ? Ranks::slowest : Ranks::mean;
  if (has_slowest) latency.details.set("mean_over_ranks_s", 1e-6 * *to_number(mean));
  add_figure(run, latency, has_slowest ? cell("max latency(us)") : mean, 1e-6);
}

}  // namespace

void import_osu(Paste& paste) {
  Benchmark benchmark;
  Run* run = nullptr;
  std::vector<Run*> titled;
  for (size_t i = 0; i < paste.lines.size(); ++i) {
    Line& line = paste.lines[i];
    if (const size_t test = line.spaced.find(" Test");
        line.says("# OSU ") && test != std::string::npos && test > line.spaced.find("OSU ")) {
      const Strings words = split(lower(line.spaced.substr(0, test).substr(line.spaced.find("OSU "))));
      benchmark = identify(
          join({words.begin() +
                    (words.size() > 2 && words[1].starts_with("mpi") && !contains(words[1], "_") ? 2 : 1),
                words.end()},
               " "));
      run = &paste.add_run(std::string(trim(line.spaced.substr(line.spaced.find("OSU ")))), line);
      titled.push_back(run);
      line.claimed = true;
    }
    if (const auto pairs = line.number_after("[ pairs:"))
      benchmark.at.set("pairs", static_cast<int64_t>(*pairs));
    if (line.says("# Datatype:") && !line.says("MPI_CHAR"))
      benchmark.at.set("datatype", split(line.words.back() + " ?", ". ").front());
    if (line.says("# Send Buffer on") && line.says("DEVICE")) benchmark.at.set("memory", "device");
    if (!is_header(line)) continue;

    // A second table is another run, unless it is the same one for another datatype.
    if (run == nullptr || (!run->measurements.empty() && !paste.lines[i - 1].says("# Datatype:"))) {
      benchmark = {};
      run = &paste.add_run("OSU", line);
    }
    const Strings columns = columns_of(line);
    if (columns.empty()) continue;
    line.claimed = true;
    if (columns.front() == "size") {
      for (const Line* row : paste.size_rows(i, columns.size(), *run))
        add_row(*run, benchmark, columns, *row);
    } else if (i + 1 < paste.lines.size() && paste.lines[i + 1].numbers().size() == columns.size()) {
      paste.lines[i + 1].claimed = true;
      add_row(*run, benchmark, columns, paste.lines[i + 1]);
    }
  }
  for (Run* started : titled) {
    if (started->measurements.empty() && started->facts.empty())
      Paste::incomplete(*started, "no figure follows its title");
  }
}

}  // namespace hopscope
