// STREAM, in C or Fortran. It prints its best pass, counts read plus written bytes, and its MB is 10^6.
#include "import/paste.hpp"

namespace hopscope {
namespace {

struct Preamble {
  double element_bytes = 8;
  std::optional<double> elements = {};
  double threads = 1;  // a build without OpenMP says nothing of threads
  double tick_s = 1e-6;
  bool seen = false;

  void read(const Line& line) {
    for (const char* phrase : {"This system uses", "Assuming"}) {
      if (line.says("bytes per"))
        element_bytes = std::min(line.number_after(phrase).value_or(element_bytes), 16.0);
    }
    if (const auto size = line.number_after("Array size =")) elements = size;
    for (const char* phrase :
         {"Number of Threads requested =", "Number of Threads counted =", "Number of Threads ="})
      threads = line.number_after(phrase).value_or(threads);
    if (const auto tick_us = line.number_after("precision appears to be"); tick_us >= 1)
      tick_s = 1e-6 * *tick_us;
    seen |= line.says("Array size =");
  }
};

std::string kernel_of(const Line& line) {
  const std::string name = lower(line.words.front());
  return line.words.size() > 1 && has({"copy:", "scale:", "add:", "triad:"}, name)
             ? name.substr(0, name.size() - 1)
             : "";
}

// Returns the index of the line after the table.
size_t read_table(Paste& paste, size_t header, const Preamble& preamble, Run& run) {
  Object at;
  Object fact{{"kind", "stream"}};
  if (preamble.seen) at.set("threads", static_cast<int64_t>(preamble.threads));
  const double array_bytes = preamble.elements.value_or(0) * preamble.element_bytes;
  if (preamble.elements) {
    at.set("bytes", static_cast<int64_t>(array_bytes));
    fact.set("array_bytes", array_bytes);
  }
  size_t i = header + 1;
  for (; i < paste.lines.size() && !kernel_of(paste.lines[i]).empty(); ++i) {
    Line& row = paste.lines[i];
    row.claimed = true;
    if (row.words.size() == 2 && i + 1 == paste.lines.size()) break;  // the rate itself may be cut
    const std::string kernel = kernel_of(row);
    const Conventions conventions{kernel == "copy" ? Operation::memory_copy : Operation::memory_access,
                                  Counting::read_plus_written, Directions::one, Statistic::best};
    add_figure(run, make_measurement(kernel, "bandwidth", 0, conventions, at), row.words[1], 1e6);
    // A rate of "Infinity", or one too wide for its field, means a time of zero.
    const double rate = 1e6 * to_number(row.words[1]).value_or(0);
    if (rate <= 0) fact.set("ticks", 0);
    if (kernel == "copy" && rate >= 1 && array_bytes > 0)
      fact.set("ticks", 2 * array_bytes / rate / preamble.tick_s);
  }
  if (i - header <= 4) Paste::incomplete(run, "its table has fewer than four rows");
  run.facts.push_back(fact);
  return i;
}

}  // namespace

void import_stream(Paste& paste) {
  Preamble preamble;
  Run* run = nullptr;
  for (size_t i = 0; i < paste.lines.size(); ++i) {
    Line& line = paste.lines[i];
    preamble.read(line);
    if (run != nullptr && line.says("Failed Validation"))
      run->facts.push_back(
          {{"kind", "corruption"}, {"test", "stream"}, {"what", line.spaced.substr(0, 200)}});
    if (line.words.front() != "Function" || !line.says("MB/s")) continue;
    line.claimed = true;
    run = &paste.add_run("STREAM", line);
    if (!preamble.seen)
      paste.note(
          line, "STREAM's table comes without the lines above it, so its array size and threads are unknown");
    i = read_table(paste, i, preamble, *run) - 1;
    preamble = {};
  }
}

}  // namespace hopscope
