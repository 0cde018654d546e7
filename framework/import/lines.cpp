#include "import/lines.hpp"

#include <charconv>

namespace hopscope {
namespace {

// The length of a mark for bold text. More than two stars are a Fortran overflow or a banner.
size_t bold_length(std::string_view text, std::string_view before) {
  for (const std::string_view mark : {"[b]", "[/b]", "<b>", "</b>"}) {
    if (text.starts_with(mark)) return mark.size();
  }
  return text.starts_with("**") && !text.starts_with("***") && !before.ends_with('*') ? 2 : 0;
}

// Colour codes, also as a pager or a log shows them, bold marks and no-break spaces.
std::string without_noise(std::string_view raw) {
  std::string text;
  for (size_t i = 0; i < raw.size(); ++i) {
    const std::string_view rest = raw.substr(i, 32);
    const size_t start = rest.starts_with("\033[") ? 2 : rest.starts_with("^[[") ? 3 : 0;
    const size_t end = start > 0 ? rest.find_first_not_of("0123456789;", start) : std::string_view::npos;
    if (end != std::string_view::npos && (rest[end] == 'm' || rest[end] == 'K')) {
      i += end;
    } else if (const size_t mark = bold_length(rest, raw.substr(0, i))) {
      i += mark - 1;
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

// What forums, chats and their writers put around a line.
std::string_view without_markup(std::string_view text) {
  for (const std::string_view arrow : {"<-", "<==", "\u2190"}) {
    const std::string_view before = trim(text.substr(0, text.find(arrow)));
    if (contains(text, arrow) && !before.empty() && contains(kDigits, before.substr(before.size() - 1)))
      text = text.substr(0, text.find(arrow));
  }
  for (const std::string_view mark :
       {"<br>", "<br/>", "<br />", "[code]", "[/code]", "<pre>", "</pre>", "<code>", "</code>", "```", "`"}) {
    if (text.starts_with(mark)) text.remove_prefix(mark.size());
    if (text.ends_with(mark)) text.remove_suffix(mark.size());
  }
  return text;
}

}  // namespace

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

Line make_line(size_t number, std::string_view text) {
  // A leading tab is an empty cell.
  const auto without_spaces = [](std::string_view part) {
    return part.substr(std::min(part.find_first_not_of(' '), part.size()));
  };
  text = without_spaces(text);
  while (const size_t tag = tag_length(text)) text = without_spaces(text.substr(tag));
  Line line{number, std::string(text), split(text)};
  line.spaced = join(line.words, " ");
  return line;
}

std::vector<Line> clean_lines(std::string_view text) {
  std::vector<Line> lines;
  size_t number = 0;
  for (size_t start = 0, end = 0; start < text.size();
       start = end + (text.substr(end, 2) == "\r\n" ? 2 : 1)) {
    end = std::min(text.find_first_of("\r\n", start), text.size());
    const std::string plain = without_noise(text.substr(start, end - start));
    lines.push_back(make_line(++number, without_markup(plain)));
    if (lines.back().words.empty()) lines.pop_back();
  }
  strip_prefixes(lines);
  std::erase_if(lines, [](const Line& line) { return line.words.empty(); });
  return lines;
}

}  // namespace hopscope
