// What must hold for any input: a clear error, or a result that can be analysed, shown, stored and
// read back the same, without a number that is not one.
#pragma once

#include "common/error.hpp"
#include "import/context.hpp"
#include "import/import.hpp"
#include "report/csv.hpp"
#include "report/html.hpp"
#include "report/terminal.hpp"
#include "result/store.hpp"

#include <sstream>

namespace hopscope {

inline std::string stored(const Result& result) {
  std::ostringstream out;
  write_result(out, result);
  return out.str();
}

// What went wrong, or nothing.
inline std::string fuzz_one(const std::string& input) {
  Result result;
  try {
    import_text("in", input, result);
  } catch (const InputError&) {
    return "";
  }
  attach_context(result);
  analyse(result);
  static FILE* const nowhere = std::fopen("/dev/null", "w");
  print_result(Console(nowhere), result, judge(result), Detail::all);
  std::ostringstream out;
  write_html(out, result, judge(result));
  write_csv(out, result);
  compare(result, result, 0.1);
  for (const Finding& finding : result.findings) {
    for (const char* word : {"nan", "inf"}) {
      const auto says = [&](const std::string& text) {
        return contains(text, std::string(" ") + word) || contains(text, std::string("-") + word);
      };
      if (!contains(lower(input), word) &&
          (says(finding.summary) || std::ranges::any_of(finding.evidence, says)))
        return "not a number in: " + finding.summary + join(finding.evidence);
    }
  }
  // Invalid UTF-8 is replaced on the first trip, which can make two names one.
  const std::string second = stored(parse_result(stored(result)));
  return stored(parse_result(second)) == second ? "" : "it changes when it is stored";
}

}  // namespace hopscope
