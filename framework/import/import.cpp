#include "import/import.hpp"

#include "common/error.hpp"
#include "common/units.hpp"
#include "import/context.hpp"
#include "import/csv_numbers.hpp"
#include "import/paste.hpp"
#include "result/store.hpp"

#include <map>
#include <set>

namespace hopscope {
namespace {

// CSV comes last, since it takes any table that the others have left.
constexpr std::array kImporters{import_nvbandwidth, import_cuda_sample, import_simple_p2p,
                                import_topology,    import_lspci,       import_osu,
                                import_imb,         import_stream,      import_csv};

// What launchers, MPI libraries and CUDA print when a job dies.
void mark_failures(Paste& paste) {
  constexpr std::array kSigns{"Segmentation fault",
                              "BAD TERMINATION",
                              "MPI_ABORT was invoked",
                              "MPI_Abort",
                              "Fatal error in",
                              "noticed that process rank",
                              "srun: error:",
                              "DUE TO TIME LIMIT",
                              "Cuda failure",
                              "CUDA error",
                              "Bus error",
                              "out-of-mem",
                              "time-out",
                              "int-overflow",
                              "DUE TO NODE FAILURE",
                              "CANCELLED AT",
                              "An error occurred in MPI_",
                              "MPI_ERRORS_ARE_FATAL"};
  size_t seen = 0;
  for (const Line& line : paste.lines) {
    if (line.claimed || std::ranges::none_of(kSigns, [&](const char* sign) { return line.says(sign); }) ||
        ++seen > 100)
      continue;
    if (Run* run = paste.run_before(line))
      Paste::incomplete(*run, fmt::format("line {} says \"{}\"", line.number, line.spaced.substr(0, 120)));
  }
}

bool looks_like_a_row(const Line& line) {
  const Strings cells = split(line.spaced, " ;|,");
  const auto numbers =
      std::ranges::count_if(cells, [](const std::string& cell) { return !split_number(cell).first.empty(); });
  return !line.claimed && numbers >= 2 && 2 * numbers >= std::ssize(cells) && !line.says("# ") &&
         !line.says("=");
}

void note_unknown_tables(Paste& paste) {
  for (size_t first = 0, end = 0; first < paste.lines.size(); first = end + 1) {
    for (end = first; end < paste.lines.size() && looks_like_a_row(paste.lines[end]);) ++end;
    // A single row matters where it is what is left of a table that was read.
    const bool follows_table = first > 0 && paste.lines[first - 1].claimed;
    if (end - first >= (follows_table ? 1 : 2))
      paste.note(paste.lines[first],
                 fmt::format("a table of {} was not recognised", count_of(end - first, "row")));
  }
}

// Runs keep their names where they can; experiments follow the runs that they are about.
void merge(Result from, Result& into) {
  if (into.runs.empty() && !from.created.empty()) into.created = from.created;
  std::set<std::string> taken;
  for (const Run& run : into.runs) taken.insert(run.name);
  std::string suffix;
  for (int copy = 2;
       std::ranges::any_of(from.runs, [&](const Run& run) { return taken.contains(run.name + suffix); });
       ++copy)
    suffix = fmt::format(" #{}", copy);
  for (Run& run : from.runs) {
    run.name += suffix;
    for (Finding& finding : run.findings) finding.run = run.name;
    if (const std::string of = run.experiment.text("of"); !of.empty() && !suffix.empty()) {
      const std::string about = run.experiment.text("about");
      if (about.starts_with(of + "/")) run.experiment.set("about", of + suffix + about.substr(of.size()));
      run.experiment.set("of", of + suffix);
    }
    into.runs.push_back(std::move(run));
  }
  std::set<std::string> hosts;
  for (const Object& host : into.hosts) hosts.insert(host.text("name"));
  std::ranges::copy_if(from.hosts, std::back_inserter(into.hosts),
                       [&](const Object& host) { return hosts.insert(host.text("name")).second; });
  into.assumptions = from.assumptions.merge(into.assumptions);
  std::ranges::move(from.notes, std::back_inserter(into.notes));
}

void apply_assumptions(Result& result) {
  for (Run& run : result.runs) {
    if (run.source != Source::imported) continue;
    for (Measurement& m : run.measurements) {
      const Operation operation = m.conventions.operation;
      const Object assumed =
          operation == Operation::message              ? result.assumptions.only({"path", "buffers"})
          : operation == Operation::collective         ? result.assumptions.only({"ranks", "buffers"})
          : m.conventions.statistic == Statistic::best ? result.assumptions.only({"threads"})
                                                       : Object{};
      for (const Member& coordinate : assumed) {
        if (!m.at.has(coordinate.name)) m.at.set(coordinate.name, coordinate.value);
      }
    }
  }
}

}  // namespace

Object read_assumptions(const Strings& written) {
  const std::map<std::string, Strings> words{
      {"path", {"shm", "net"}}, {"buffers", {"reused", "fresh"}}, {"decimal", {"point", "comma"}}};
  Object assumptions;
  for (const std::string& text : written) {
    const std::string key = text.substr(0, text.find('='));
    const std::string value = text.substr(std::min(text.size(), key.size() + 1));
    if (words.contains(key)) {
      if (!has(words.at(key), value)) refuse("--assume {}: {} is {}", text, key, join(words.at(key), " or "));
      assumptions.set(key, value);
    } else if (key == "ranks" || key == "threads") {
      if (to_count(value).value_or(0) < 1) refuse("--assume {}: {} is a count", text, key);
      assumptions.set(key, *to_count(value));
    } else if (key == "cache" || key == "nic") {
      const double amount = parse_quantity(value, key == "cache" ? "B" : "B/s");
      if (amount < 1) refuse("--assume {}: that is too small", text);
      assumptions.set(key, amount);
    } else {
      refuse("--assume {}: unknown key{}", text,
             suggest(key, {"path", "buffers", "ranks", "threads", "cache", "nic", "decimal"}));
    }
  }
  return assumptions;
}

void import_text(const std::string& name, std::string text, Result& result) {
  if (trim(text).starts_with('{') &&
      (contains(text.substr(0, 4096), "hopscope.result") || !contains(text.substr(0, 4096), "nvbandwidth"))) {
    try {
      return merge(parse_result(std::move(text)), result);
    } catch (const InputError& error) {
      refuse("{}: {}", name, error.what());
    }
  }
  if (text.size() > kMostTextBytes)
    refuse("{} is larger than the limit of {}", name, human_bytes(kMostTextBytes));
  if (text.starts_with("PK\x03\x04")) refuse("{} is a workbook or an archive; save the sheet as CSV", name);
  Paste paste(name, text, result.assumptions);
  for (const auto importer : kImporters) importer(paste);
  mark_failures(paste);
  note_unknown_tables(paste);
  Result imported;
  paste.finish(imported);
  if (imported.runs.empty()) {
    refuse(
        "{}: {}{}\nhopscope reads its own results, OSU, IMB, STREAM, nvbandwidth, p2pBandwidthLatencyTest, "
        "simpleP2P, nvidia-smi topo and lspci,\n"
        "and CSV whose header has units, such as \"size (MiB),time (ms)\"",
        name, paste.lines.empty() ? "it is empty" : "nothing in it was recognised",
        imported.notes.empty() ? "" : "\n" + imported.notes.front());
  }
  merge(std::move(imported), result);
}

Result import_files(const Strings& files, const Object& assumptions) {
  Result result = new_result();
  result.assumptions = assumptions;
  for (const std::string& file : files) {
    // Two files of one name are told apart by their paths.
    const auto namesakes = std::ranges::count_if(
        files, [&](const std::string& other) { return Path(other).filename() == Path(file).filename(); });
    import_text(file == "-"     ? "stdin"
                : namesakes > 1 ? file
                                : Path(file).filename().string(),
                read_text(file, kMostTextBytes, kMostResultBytes), result);
  }
  apply_assumptions(result);
  attach_context(result);
  return result;
}

}  // namespace hopscope
