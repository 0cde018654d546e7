// Time stamps, host names, container names and line numbers come in too many forms to list, so their
// form is learnt from the text.
#include "import/lines.hpp"

#include <array>
#include <cctype>
#include <span>

namespace hopscope {
namespace {

// Tools print these at the start of a line, so whatever stands before one shows what the prefix looks like.
std::string_view prefix_shown_by(const Line& line) {
  constexpr std::array kLineStarts{"# OSU ",
                                   "# Size ",
                                   "#bytes #repetitions",
                                   "#repetitions t_min",
                                   "Function Best Rate",
                                   "Function Rate",
                                   "Unidirectional P2P=",
                                   "Bidirectional P2P=",
                                   "P2P=Disabled Latency",
                                   "P2P=Enabled Latency",
                                   "memcpy CE ",
                                   "memcpy SM ",
                                   "GPU0 X "};
  for (const char* start : kLineStarts) {
    if (const size_t at = line.spaced.find(start); at != std::string::npos)
      return trim(std::string_view(line.spaced).substr(0, at <= 200 ? at : 0));
  }
  return {};
}

// How much of `text` is like `prefix`, apart from its numbers and spaces; 0 if it does not start so.
size_t length_like(std::string_view prefix, std::string_view text) {
  const auto skip = [](std::string_view in, size_t from, std::string_view any) {
    return std::min(in.find_first_not_of(any, from), in.size());
  };
  size_t used = 0;
  for (size_t i = 0; i < prefix.size(); i = skip(prefix, i, " \t")) {
    used = skip(text, used, " \t");
    const size_t digits = skip(text, used, kDigits) - used;
    if (skip(prefix, i, kDigits) > i && digits > 0) {
      i = skip(prefix, i, kDigits);
      used += digits;
    } else if (used == text.size() || text[used++] != prefix[i++]) {
      return 0;
    }
  }
  return used;
}

// "n01:" is how pdsh and clush say whose line it is.
std::string host_in(std::string_view prefix) {
  const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  const std::string_view name = prefix.substr(0, prefix.size() - 1);
  return prefix.ends_with(':') && std::isalpha(static_cast<unsigned char>(prefix[0])) != 0 &&
                 std::ranges::all_of(name, in_name)
             ? std::string(name)
             : "";
}

// What every line starts with, a table's header too, if it looks like a stamp or a label.
std::string_view prefix_of_all(const std::vector<Line>& lines) {
  std::string_view found;
  const std::string_view first =
      lines.size() < 3 ? std::string_view() : std::string_view(lines.front().spaced).substr(0, 100);
  for (size_t end = first.find(' '); end != std::string_view::npos; end = first.find(' ', end + 1)) {
    const std::string_view prefix = first.substr(0, end);
    const auto starts_so = [&](const Line& line) {
      const size_t length = length_like(prefix, line.spaced);
      return length > 0 && (length == line.spaced.size() || line.spaced[length] == ' ');
    };
    if (!std::ranges::all_of(lines, starts_so)) break;
    const std::string_view word = prefix.substr(prefix.rfind(' ') + 1);
    const bool numbers_the_line = to_number(prefix) && lines.front().numbers().empty();
    const bool ends_a_label = contains("]|", word.substr(word.size() - 1)) || contains(word, ":");
    if (numbers_the_line || (ends_a_label && prefix.find_first_of(kDigits) != std::string_view::npos))
      found = prefix;
  }
  return found;
}

void strip(std::span<Line> lines, std::string_view prefix) {
  for (Line& line : lines) {
    const std::string whole = line.text;
    const size_t length = length_like(prefix, whole);
    const std::string host = host_in(trim(std::string_view(whole).substr(0, length)));
    const std::string earlier_host = line.host;
    line = make_line(line.number, trim(std::string_view(whole).substr(length)));
    line.host = host.empty() ? earlier_host : host;
  }
  std::ranges::stable_sort(lines, natural_less, &Line::host);
}

}  // namespace

void strip_prefixes(std::vector<Line>& lines) {
  if (const std::string prefix(prefix_of_all(lines)); !prefix.empty()) strip(lines, prefix);
  for (size_t i = 0, done = 0; i < lines.size(); i = std::max(i + 1, done)) {
    const std::string prefix(prefix_shown_by(lines[i]));
    const auto has_it = [&](size_t index) { return length_like(prefix, lines[index].text) > 0; };
    if (prefix.empty() || i + 1 == lines.size() || !has_it(i + 1)) continue;  // prose before a title
    size_t first = i;
    while (first > done && has_it(first - 1)) --first;
    for (done = i; done < lines.size() && has_it(done);) ++done;
    strip(std::span(lines).subspan(first, done - first), prefix);
  }
}

}  // namespace hopscope
