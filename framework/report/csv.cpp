#include "report/csv.hpp"

#include "common/blocks.hpp"
#include "result/names.hpp"

#include <ostream>

namespace hopscope {
namespace {

void append(std::string& row, const Value& value) {
  std::string text = value.str();
  if (value.as<std::string>() != nullptr) {
    // A spreadsheet would take these for the start of a formula, even within quotes.
    if (contains("=+-@", trim(text).substr(0, 1)) && !trim(text).empty()) text.insert(0, "'");
    if (text.find_first_of(",;\"\r\n\t") != std::string::npos) {
      for (size_t at = 0; (at = text.find('"', at)) != std::string::npos; at += 2) text.insert(at, "\"");
      text = '"' + text + '"';
    }
  }
  row.append(text).append(1, ',');
}

void append_row(std::string& text, const List& cells) {
  for (const Value& cell : cells) append(text, cell);
  text.back() = '\n';
}

}  // namespace

void write_csv(std::ostream& out, const Result& result) {
  const Strings fixed{"run",     "plugin",   "source",    "experiment",    "host",       "test",
                      "metric",  "value",    "unit",      "ci_low",        "ci_high",    "interval",
                      "samples", "launches", "statistic", "bytes_counted", "directions", "over_ranks"};
  Strings coordinates;
  for (const Run& run : result.runs) {
    for (const Measurement& m : run.measurements) {
      for (const Member& coordinate : m.at) add_once(coordinates, coordinate.name);
    }
  }
  std::erase(coordinates, "host");
  List header(fixed.begin(), fixed.end());
  for (const std::string& name : coordinates) header.emplace_back(has(fixed, name) ? "at_" + name : name);
  std::string titles;
  append_row(titles, header);
  out << titles;

  for (const Run& run : result.runs) {
    write_in_blocks(out, run.measurements, [&](const Measurement& m, std::string& text) {
      const Conventions& c = m.conventions;
      List cells{run.name,
                 run.plugin,
                 name_of(run.source),
                 run.experiment.text("role"),
                 host_of(run, m.at),
                 m.test,
                 m.metric,
                 m.value,
                 m.unit};
      if (const auto& s = m.stats)
        cells.insert(cells.end(),
                     {s->ci_low, s->ci_high, s->launches.size() > 1 ? "across_launches" : "within_launch",
                      s->samples, std::max<size_t>(1, s->launches.size())});
      cells.resize(fixed.size() - 4);
      cells.insert(cells.end(),
                   {name_of(c.statistic), name_of(c.bytes), name_of(c.directions), name_of(c.ranks)});
      for (const std::string& name : coordinates)
        cells.push_back(m.at.has(name) ? *m.at.find(name) : Value());
      append_row(text, cells);
    });
  }
}

}  // namespace hopscope
