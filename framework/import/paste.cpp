#include "import/paste.hpp"

#include <fmt/format.h>

#include <cmath>

namespace hopscope {
namespace {

// Such as "(!)" after a whole row.
void drop_remark(Line& row, size_t columns) {
  size_t numbers = 0;
  while (numbers < row.words.size() && to_number(row.words[numbers])) ++numbers;
  if (numbers == columns) row.words.resize(columns);
}

size_t decimals_of(std::string_view word) {
  return contains(word, ".") ? word.size() - word.find('.') - 1 : 0;
}

}  // namespace

std::optional<int64_t> to_count(std::string_view text) {
  const auto number = to_number(text);
  return number && *number >= 0 && *number <= 0x1p53 && *number == std::floor(*number)
             ? std::optional(static_cast<int64_t>(*number))
             : std::nullopt;
}

Paste::Paste(std::string file, std::string_view text, Object assumptions)
    : lines(clean_lines(text)), file_(std::move(file)), assumptions_(std::move(assumptions)) {}

std::string Paste::where(const Line& line) const { return fmt::format("{}:{}", file_, line.number); }

Run& Paste::add_run(const std::string& tool, const Line& line) {
  return runs_.emplace_back(Run{.name = where(line),
                                .plugin = tool,
                                .source = Source::imported,
                                .hosts = line.host.empty() ? Strings{} : Strings{line.host},
                                .settings = {{"file", file_}, {"line", line.number}}});
}

Run* Paste::run_before(const Line& line) {
  Run* latest = nullptr;
  for (Run& run : runs_) {
    const int64_t start = run.settings.integer("line");
    if (start <= static_cast<int64_t>(line.number) &&
        (latest == nullptr || start > latest->settings.integer("line")))
      latest = &run;
  }
  return latest;
}

void Paste::note(const Line& line, const std::string& text) { notes_.push_back(where(line) + ": " + text); }

void Paste::incomplete(Run& run, const std::string& what) {
  run.facts.push_back({{"kind", "incomplete"}, {"what", what}});
}

bool Paste::ends_short(const Line& row, const Line& earlier_row) {
  return to_number(row.words.back()) &&
         decimals_of(row.words.back()) < decimals_of(earlier_row.words.back()) &&
         to_number(earlier_row.words.back());
}

std::vector<const Line*> Paste::size_rows(size_t header, size_t columns, Run& run) {
  constexpr size_t kMostStrays = 6;
  std::vector<const Line*> rows;
  for (size_t i = header + 1, strays = 0; i < lines.size() && strays <= kMostStrays && !lines[i].claimed;
       ++i) {
    Line& line = lines[i];
    if (line.host != lines[header].host || line.says("# Size") || line.says("# OSU") ||
        line.says("Benchmarking") || line.says("#bytes"))
      break;
    const auto size = to_count(line.words.front());
    const bool is_row = size && (rows.empty() || *size > *to_count(rows.back()->words.front()));
    if (size && !is_row && line.words.size() == columns) break;  // another table's
    if (is_row) drop_remark(line, columns);
    const bool whole =
        line.words.size() == columns && to_number(line.words[std::min<size_t>(1, columns - 1)]);
    const bool ends_table = i + 1 == lines.size() || !to_count(lines[i + 1].words.front());
    const bool cut = whole ? !rows.empty() && ends_table && ends_short(line, *rows.back())
                           : line.words.size() < columns && !line.numbers().empty();
    if (is_row && cut) incomplete(run, fmt::format("the row at line {} is cut short", line.number));
    if (is_row && whole && !cut) rows.push_back(&line);
    if (is_row && !whole && !cut && !ends_table)
      incomplete(run, fmt::format("the row at line {} is damaged", line.number));
    line.claimed = is_row && (whole || cut);
    strays = line.claimed ? 0 : strays + 1;
  }
  if (rows.empty()) incomplete(run, fmt::format("the table at line {} has no rows", lines[header].number));
  return rows;
}

void Paste::finish(Result& result) {
  std::ranges::stable_sort(runs_, {}, [](const Run& run) { return run.settings.integer("line"); });
  std::ranges::move(runs_, std::back_inserter(result.runs));
  std::ranges::move(notes_, std::back_inserter(result.notes));
}

void add_figure(Run& run, Measurement figure, std::string_view printed, double scale) {
  const auto number = to_number(printed);
  if (!number || *number < 0 || !is_plausible(*number * scale)) return;
  figure.value = *number * scale;
  // "0.03" may be a sixth off, which would pass for a step.
  const double last_digit = std::pow(10.0, -static_cast<double>(std::min<size_t>(decimals_of(printed), 20)));
  if (contains(printed, ".") && last_digit > 0.1 * *number)
    figure.details.set("rounded_to", last_digit * scale);
  run.measurements.push_back(std::move(figure));
}

}  // namespace hopscope
