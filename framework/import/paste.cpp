#include "import/paste.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

namespace hopscope {
namespace {

constexpr std::string_view kDigits = "0123456789";

// Colour codes, also as a pager or a log shows them, and no-break spaces.
std::string without_noise(std::string_view raw) {
  std::string text;
  for (size_t i = 0; i < raw.size(); ++i) {
    const std::string_view rest = raw.substr(i, 32);
    const size_t start = rest.starts_with("\033[") ? 2 : rest.starts_with("^[[") ? 3 : 0;
    const size_t end = start > 0 ? rest.find_first_not_of("0123456789;", start) : std::string_view::npos;
    if (end != std::string_view::npos && (rest[end] == 'm' || rest[end] == 'K')) {
      i += end;
    } else if (rest.starts_with("\xC2\xA0") || rest.starts_with("\xE2\x80\xAF")) {
      text += ' ';
      i += rest[0] == '\xC2' ? 1 : 2;
    } else {
      text += raw[i];
    }
  }
  return text;
}

// The length of one mail quote or rank tag: ">", srun's "3: ", Hydra's "[3] " or Open MPI's "[1,3]<stdout>:".
size_t tag_length(std::string_view text) {
  if (text.starts_with('>')) return 1;
  const size_t digits = text.find_first_not_of(kDigits);
  if (digits > 0 && digits != std::string_view::npos &&
      (text.substr(digits).starts_with(": ") || text.substr(digits) == ":"))
    return digits + 1;
  const size_t close =
      text.starts_with('[') ? text.find_first_not_of("0123456789,", 1) : std::string_view::npos;
  if (close == std::string_view::npos || close < 2 || text[close] != ']') return 0;
  const std::string_view rest = text.substr(close + 1);
  return close + 1 + (rest.starts_with("<stdout>:") || rest.starts_with("<stderr>:") ? 9 : 0);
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

std::optional<double> Line::number_after(std::string_view phrase) const {
  const size_t at = spaced.find(phrase);
  if (at == std::string::npos) return std::nullopt;
  const std::string_view rest = trim(std::string_view(spaced).substr(at + phrase.size()));
  double number = 0;
  const bool parsed = std::from_chars(rest.data(), rest.data() + rest.size(), number).ec == std::errc();
  return parsed && number >= 0 && number <= 1e15 ? std::optional(number) : std::nullopt;
}

std::vector<double> Line::numbers() const {
  std::vector<double> out;
  for (const std::string& word : words) {
    const auto number = to_number(word);
    if (!number) return {};
    out.push_back(*number);
  }
  return out;
}

Paste::Paste(std::string file, std::string_view text, Object assumptions)
    : file_(std::move(file)), assumptions_(std::move(assumptions)) {
  size_t number = 0;
  for (size_t start = 0, end = 0; start < text.size();
       start = end + (text.substr(end, 2) == "\r\n" ? 2 : 1)) {
    end = std::min(text.find_first_of("\r\n", start), text.size());
    ++number;
    const std::string plain = without_noise(text.substr(start, end - start));
    // A leading tab is an empty cell.
    const auto without_spaces = [](std::string_view part) {
      return part.substr(std::min(part.find_first_not_of(' '), part.size()));
    };
    std::string_view rest = without_spaces(plain);
    while (const size_t tag = tag_length(rest)) rest = without_spaces(rest.substr(tag));
    Line line{number, std::string(rest), split(rest)};
    line.spaced = join(line.words, " ");
    if (!line.words.empty()) lines.push_back(std::move(line));
  }
}

std::string Paste::where(const Line& line) const { return fmt::format("{}:{}", file_, line.number); }

Run& Paste::add_run(const std::string& tool, const Line& line) {
  return runs_.emplace_back(Run{.name = where(line),
                                .plugin = tool,
                                .source = Source::imported,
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
    if (line.says("# Size") || line.says("# OSU") || line.says("Benchmarking") || line.says("#bytes")) break;
    const auto size = to_count(line.words.front());
    const bool is_row = size && (rows.empty() || *size > *to_count(rows.back()->words.front()));
    if (size && !is_row && line.words.size() == columns) break;  // another table's
    const bool whole =
        line.words.size() == columns && to_number(line.words[std::min<size_t>(1, columns - 1)]);
    const bool ends_table = i + 1 == lines.size() || !to_count(lines[i + 1].words.front());
    const bool cut = whole ? !rows.empty() && ends_table && ends_short(line, *rows.back())
                           : line.words.size() < columns && !line.numbers().empty();
    if (is_row && cut) incomplete(run, fmt::format("the row at line {} is cut short", line.number));
    if (is_row && whole && !cut) rows.push_back(&line);
    if (is_row && !whole && !cut && !ends_table) note(line, "a damaged row was left out");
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
