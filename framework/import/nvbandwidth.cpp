// nvbandwidth, as text or JSON. Its GB is 10^9 bytes. Directions come from a test's name: the arrows
// of its peer tests point against the flow of the data.
#include "common/error.hpp"
#include "common/json.hpp"
#include "import/matrix.hpp"

namespace hopscope {
namespace {

// `part` is 1, 2 or 3 for the three matrices of a newer bidirectional peer test, else 0.
std::optional<Measurement> figure_of(const std::string& test, int part, int64_t row, int64_t column) {
  const bool reads = contains(test, "read");
  const bool latency = contains(test, "latency");
  Conventions conventions{.operation = latency ? Operation::gpu_access : Operation::gpu_copy};
  Object at;
  const auto flow = [&](bool to_column, const std::string& other, const char* path) {
    at = {{"src", to_column ? other : gpu_name(column)},
          {"dst", to_column ? gpu_name(column) : other},
          {"path", path}};
  };
  if (test.starts_with("device_to_device")) {
    // The row's GPU does the work. Of two opposing copies, the first always goes to the row's.
    flow(part == 0 ? !reads && !latency : part != 1, gpu_name(row), "peer");
    if (part == 2) at.set("copy", 2);
    if (part == 3) conventions.directions = Directions::sum;
  } else if (test.starts_with("all_to_one") || test.starts_with("one_to_all")) {
    flow(test.starts_with("all") != reads, "all", "peer");
  } else if (test.starts_with("device_local")) {
    flow(true, gpu_name(column), "local");
  } else if (test.starts_with("host_") || contains(test, "_to_host")) {
    flow(test.starts_with("host_"), "host", "host");
    at.set("memory", "pinned");
  } else {
    return std::nullopt;
  }
  if (at.text("path") == "peer") at.set("peer_access", true);
  if (at.text("path") == "peer" && !latency) at.set("access", reads ? "read" : "write");
  if (contains(test, "all_")) at.set("gpus", "all");
  at.set("engine", latency ? "load" : test.ends_with("_sm") ? "kernel" : "copy");
  // A bidirectional figure is that of one direction, while the other is busy.
  if (!latency) at.set("traffic", contains(test, "bidirectional") ? "two_way" : "one_way");
  return make_measurement(test, latency ? "latency" : "bandwidth", 0, conventions, at);
}

void add_cell(Run& run, const std::string& test, int part, int64_t row, int64_t column,
              const std::string& text) {
  const auto figure = figure_of(test, part, row, column);
  if (!figure) return;
  add_figure(run, *figure, text, figure->unit == "s" ? 1e-9 : 1e9);
  if (text == "N/A" && row != column && test.starts_with("device_to_device_memcpy")) {
    run.facts.push_back(
        {{"kind", "link"}, {"src", gpu_name(row)}, {"dst", gpu_name(column)}, {"peer_capable", false}});
  }
}

// "0: NVIDIA H100 (00000000:18:00)"; older versions give no address.
void add_device(Run& run, const std::string& text) {
  const size_t colon = text.find(": ");
  const auto number = to_count(text.substr(0, colon));
  if (!number || colon == std::string::npos) return;
  const size_t open = text.rfind(" (0000");
  const bool has_address = open != std::string::npos && open > colon && text.size() == open + 17;
  Object gpu{{"kind", "gpu"},
             {"name", gpu_name(*number)},
             {"model", text.substr(colon + 2, has_address ? open - colon - 2 : std::string::npos)}};
  if (has_address) gpu.set("pci", lower(text.substr(open + 6, 10)) + ".0");
  run.facts.push_back(gpu);
}

void add_error(Run& run, const std::string& test, const std::string& message) {
  if (!contains(message, "checking the pattern") && !contains(message, "h_errorFlag"))
    return Paste::incomplete(run, message.substr(0, 200));
  if (!facts_of(run, "corruption").empty()) return;
  run.facts.push_back(
      {{"kind", "corruption"},
       {"test", test},
       {"path", test.starts_with("device_to_device") || contains(test, "one") ? "peer" : "host"},
       {"what", message.substr(0, 200)}});
}

void read_json(Paste& paste, const Line& line, const Object& root) {
  Run& run = paste.add_run(std::string(trim("nvbandwidth " + root.text("version"))), line);
  for (const std::string& device : root.strings("GPU Device list")) add_device(run, device);
  std::string test;
  for (const Value& item : root.list("testcases")) {
    const Object& testcase = item.object();
    test = testcase.text("name");
    const List& rows = testcase.list("bandwidth_matrix");
    if (testcase.has("error") || testcase.text("status") == "Error")
      add_error(run, test, test + " reports an error: " + testcase.text("error"));
    if (!rows.empty() && !figure_of(test, 0, 0, 0))
      paste.note(line, "nvbandwidth's test " + test + " was not recognised");
    for (size_t row = 0; row < rows.size(); ++row) {
      const List* cells = rows[row].as<List>();
      if (cells == nullptr || cells->empty()) continue;
      const bool in_parts = rows.size() == 3 * cells->size();  // the three matrices come as one
      for (size_t column = 0; column < cells->size(); ++column) {
        add_cell(run, test, in_parts ? static_cast<int>(row / cells->size()) + 1 : 0,
                 static_cast<int64_t>(row % cells->size()), static_cast<int64_t>(column),
                 (*cells)[column].str());
      }
    }
  }
  if (root.has("error")) add_error(run, test, root.find("error")->str());
}

// Returns the index of its last line.
size_t read_json_at(Paste& paste, size_t index) {
  const size_t first = paste.lines[index].spaced.starts_with('{') || index == 0 ? index : index - 1;
  std::string json;
  size_t last = first;
  for (ptrdiff_t depth = 0; last < paste.lines.size(); ++last) {
    json += paste.lines[last].text + "\n";
    paste.lines[last].claimed = true;
    depth +=
        std::ranges::count(paste.lines[last].text, '{') - std::ranges::count(paste.lines[last].text, '}');
    if (depth <= 0) break;
  }
  try {
    read_json(paste, paste.lines[first], parse_json(json).object().object("nvbandwidth"));
  } catch (const InputError& error) {
    Paste::incomplete(paste.add_run("nvbandwidth", paste.lines[first]), error.what());
  }
  return std::max(index, last);
}

}  // namespace

void import_nvbandwidth(Paste& paste) {
  Run* run = nullptr;
  std::string test;
  bool answered = true;
  for (size_t i = 0; i < paste.lines.size(); ++i) {
    Line& line = paste.lines[i];
    const bool starts_test = line.words.size() == 2 && line.words[0] == "Running" &&
                             line.words[1].ends_with('.') &&
                             (contains(line.words[1], "_ce.") || contains(line.words[1], "_sm.") ||
                              contains(line.words[1], "device_local"));
    if (line.says("\"nvbandwidth\"") && line.says(":") &&
        (line.spaced.starts_with('{') || line.spaced.starts_with('"'))) {
      i = read_json_at(paste, i);
      continue;
    }
    if (line.says("nvbandwidth Version:")) run = &paste.add_run("nvbandwidth " + line.words.back(), line);
    if (starts_test && run == nullptr) run = &paste.add_run("nvbandwidth", line);
    if (run == nullptr) continue;
    if (starts_test && !answered) Paste::incomplete(*run, test + " has no result");
    if (starts_test) test = line.words[1].substr(0, line.words[1].size() - 1);
    if (starts_test) answered = false;
    if (test.empty() && line.spaced.starts_with("Device ")) add_device(*run, line.spaced.substr(7));
    if (line.says("checking the pattern") || line.says("ASSERT in expression") || line.says("[CUDA_ERROR") ||
        line.spaced.starts_with("ERROR")) {
      add_error(*run, test, line.spaced);
      line.claimed = answered = true;
    }
    if (line.says("(column)") && figure_of(test, 0, 0, 0)) {
      const int part = line.says("Read1") || line.says("Write1")   ? 1
                       : line.says("Read2") || line.says("Write2") ? 2
                       : line.says("Total")                        ? 3
                                                                   : 0;
      const auto cell = [&](int64_t row, int64_t column, const std::string& text) {
        add_cell(*run, test, part, row, column, text);
      };
      answered |= read_matrix(paste, i + 1, 0, test.starts_with("device_to_device"), *run, cell) > 0;
    }
    answered |= line.says("Waiv") || line.words.front() == "SUM";
  }
  if (!answered) Paste::incomplete(*run, test + " has no result");
}

}  // namespace hopscope
