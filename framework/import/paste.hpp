// One file's lines, and what the importers have made of them.
#pragma once

#include "import/lines.hpp"
#include "result/result.hpp"

#include <deque>

namespace hopscope {

class Paste {
 public:
  Paste(std::string file, std::string_view text, Object assumptions = {});

  std::vector<Line> lines;  // without the empty ones

  [[nodiscard]] const std::string& file() const { return file_; }
  [[nodiscard]] const Object& assumptions() const { return assumptions_; }
  [[nodiscard]] std::string where(const Line& line) const;

  // A run that starts at `line`. The reference stays valid.
  Run& add_run(const std::string& tool, const Line& line);
  // The run that started last before `line`, if any.
  Run* run_before(const Line& line);
  void note(const Line& line, const std::string& text);
  // Records that a run has less than it should.
  static void incomplete(Run& run, const std::string& what);

  // The rows that follow `lines[header]`, claimed: `columns` words each, the first a size that rises.
  // Stray lines between them are passed over, and a last row that was cut marks the run incomplete.
  std::vector<const Line*> size_rows(size_t header, size_t columns, Run& run);
  // Whether a row ends in the middle of a number: tools print a fixed number of decimals.
  static bool ends_short(const Line& row, const Line& earlier_row);

  // Moves the runs, in the order of the text, and the notes to `result`.
  void finish(Result& result);

 private:
  std::string file_;
  Object assumptions_;
  std::deque<Run> runs_;
  Strings notes_;
};

// Adds a figure if it is a usable number. `printed` is the text it came from, and `scale` takes that
// to the base unit.
void add_figure(Run& run, Measurement figure, std::string_view printed, double scale);

// A whole number from 0 to 2^53.
std::optional<int64_t> to_count(std::string_view text);

// Each importer claims the lines that it understands. import.cpp lists them.
void import_osu(Paste& paste);
void import_imb(Paste& paste);
void import_stream(Paste& paste);
void import_cuda_sample(Paste& paste);
void import_simple_p2p(Paste& paste);
void import_nvbandwidth(Paste& paste);
void import_topology(Paste& paste);
void import_lspci(Paste& paste);
void tabulate_labelled(Paste& paste);
void import_csv(Paste& paste);
// After all of them.
void read_leftovers(Paste& paste);

}  // namespace hopscope
