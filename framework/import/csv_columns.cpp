#include "import/csv_columns.hpp"

#include "common/text.hpp"

namespace hopscope {
namespace {

bool any_of(const Strings& words, const Strings& wanted) {
  return std::ranges::any_of(words, [&](const std::string& word) { return has(wanted, word); });
}

// The unit stands in brackets, or after the name: "time/ms", "latency_us", "bw GB/s", "bw_gb_s".
void take_unit(Column& column, std::string& name) {
  if (const size_t open = name.find_first_of("(["); open != std::string::npos) {
    column.written_unit = trim(name.substr(open + 1, name.find_first_of(")]", open) - open - 1));
    column.unit = find_unit(column.written_unit);
    name.erase(open);
    return;
  }
  // As words, "m", "min" and "h" are hardly ever units.
  for (size_t start = 0; start < name.size();
       start = std::min(name.find_first_of(" _/", start), name.size()) + 1) {
    std::string tail = name.substr(start);
    if (tail.ends_with("_s")) tail[tail.size() - 2] = '/';
    if (has({"m", "min", "h", "b", "ps", "/s"}, lower(tail)) || !find_unit(tail)) continue;
    column.written_unit = tail;
    column.unit = find_unit(tail);
    name.erase(start);
    return;
  }
}

}  // namespace

Column read_column(const std::string& title) {
  using Role = Column::Role;
  Column column{title, ""};
  std::string name(trim(title.substr(title.starts_with('#') ? 1 : 0, 200)));
  take_unit(column, name);
  Strings words = split(lower(name), " _/-.");
  if (!words.empty() && words.back() == "in") words.pop_back();  // "time in ms"
  column.name = join(words, "_");
  const std::string_view base = column.unit ? column.unit->base : "";

  // A column without a name holds row numbers, as from pandas.
  if ((words.empty() && base.empty()) ||
      any_of(words,
             {"stddev", "stdev", "std", "sd", "error", "err", "note", "notes", "comment", "comments",
              "remark", "remarks", "iterations", "repetitions", "reps", "samples", "date", "timestamp"})) {
    column.role = Role::detail;
  } else if (base == "B" ||
             (base.empty() &&
              has({"size", "message_size", "msg_size", "msgsize", "length", "buffer_size"}, column.name))) {
    column.role = Role::size;
  } else if (!base.empty() ||
             any_of(words, {"time", "latency", "bandwidth", "bw", "throughput", "rate", "duration"})) {
    column.role = Role::figure;
  } else if (has({"ranks", "processes", "procs", "nprocs", "np", "tasks", "ntasks"}, column.name)) {
    column.role = Role::count;
    column.name = "ranks";
  } else if (has({"threads", "pairs"}, column.name)) {
    column.role = Role::count;
  } else if (has({"test", "benchmark", "operation", "collective"}, column.name)) {
    column.role = Role::test;
  }
  return column;
}

}  // namespace hopscope
