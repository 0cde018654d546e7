#include "launch/complaint.hpp"

#include "common/text.hpp"

#include <cctype>

namespace hopscope {
namespace {

constexpr size_t kMostBytes = 400;

// Open MPI puts each message between two of these, and Hydra and UCX put others between rows of =.
bool is_rule(const std::string& line) { return line.starts_with("-----") || line.starts_with("===="); }

// A backtrace's own frames have "error" in their names. ssh greets on first contact, and Intel's mpiexec says
// on every start that it passes over --bind-to.
bool is_noise(const std::string& line) {
  return contains(line, "+0x") || line.starts_with("Warning: Permanently added") ||
         contains(line, "/-bind-to/") || contains(line, "refer I_MPI_PIN") ||
         std::ranges::none_of(line, [](unsigned char c) { return std::isalpha(c) != 0; });
}

bool speaks_of_error(const std::string& line) {
  static const Strings words{"error",  "cannot",        "could not",    "unable",    "fail",     "abort",
                             "what()", "caught signal", "not found",    "no such",   "no route", "refused",
                             "denied", "invalid",       "unrecognized", "not enough"};
  const std::string text = lower(line);
  return !is_noise(line) &&
         std::ranges::any_of(words, [&](const std::string& word) { return contains(text, word); });
}

// A message between rules is prose, and any of its lines may hold the telling word. It also comes before
// what follows from it, such as "the job has been aborted".
Strings::const_iterator start_of_complaint(const Strings& lines) {
  const auto first_error = std::ranges::find_if(lines, speaks_of_error);
  const auto first_rule = std::find_if(lines.begin(), first_error, is_rule);
  if (first_error == lines.end() && first_rule != lines.end()) return first_rule;
  if (first_error == lines.end()) {
    const auto last_words = std::find_if_not(lines.rbegin(), lines.rend(), is_noise);
    return last_words != lines.rend() ? std::prev(last_words.base()) : lines.end();
  }
  const bool is_between_rules = std::count_if(lines.begin(), first_error, is_rule) % 2 == 1;
  if (!is_between_rules) return first_error;
  return std::find_if(std::reverse_iterator(first_error), lines.rend(), is_rule).base();
}

}  // namespace

bool complains(const std::string& output) {
  return std::ranges::any_of(split(output, "\n"), speaks_of_error);
}

std::string complaint_in(const std::string& output) {
  const Strings lines = split(output, "\n");
  Strings said;
  for (auto line = start_of_complaint(lines); line != lines.end(); ++line) {
    if (is_rule(*line) && !said.empty()) break;
    if (!is_rule(*line) && !is_noise(*line)) add_once(said, join(split(*line), " "));
  }
  const std::string text = printable(join(said, " "));
  return text.size() <= kMostBytes
             ? text
             : text.substr(0, std::min(kMostBytes, text.rfind(' ', kMostBytes))) + " ...";
}

}  // namespace hopscope
