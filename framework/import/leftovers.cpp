// The lines that no importer claimed: signs of a job that died, and tables of unknown tools.
#include "import/csv_numbers.hpp"
#include "import/paste.hpp"

#include <fmt/format.h>

namespace hopscope {
namespace {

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

}  // namespace

void read_leftovers(Paste& paste) {
  mark_failures(paste);
  note_unknown_tables(paste);
}

}  // namespace hopscope
