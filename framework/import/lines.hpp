// Text as people paste it, cleaned into lines for the importers.
#pragma once

#include "common/text.hpp"

namespace hopscope {

struct Line {
  size_t number;
  std::string text;  // without quoting, tags, time stamps, markup and colour codes
  Strings words;
  bool claimed = false;

  // Whether it holds `phrase`, however its words are spaced.
  [[nodiscard]] bool says(std::string_view phrase) const { return contains(spaced, phrase); }
  // What follows `phrase`, if that starts with a number.
  [[nodiscard]] std::optional<double> number_after(std::string_view phrase) const;
  // Its words, if all of them are numbers.
  [[nodiscard]] std::vector<double> numbers() const;

  std::string spaced = {};  // its words with one space between
  std::string host = {};    // that pdsh or clush put before it
};

Line make_line(size_t number, std::string_view text);
// Takes time stamps, host names and the like off the lines, some of which may become empty.
void strip_prefixes(std::vector<Line>& lines);

// Without the empty ones. Where several hosts' lines are mixed, each host's come together.
std::vector<Line> clean_lines(std::string_view text);

}  // namespace hopscope
