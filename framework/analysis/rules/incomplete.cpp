// run.incomplete: a run reports an error, or stops short of what it set out to measure.
#include "analysis/rule.hpp"

namespace hopscope {

Diagnosis incomplete(const Result& result) {
  Diagnosis diagnosis;
  for (const Run* run : subjects(result)) {
    Strings what;
    for (const Object* fact : facts_of(*run, "incomplete")) add_once(what, fact->text("what"));
    if (what.empty()) continue;
    diagnosis.findings.push_back(
        {.id = "run.incomplete",
         .severity = Severity::warning,
         .confidence = Confidence::confirmed,
         .summary = fmt::format("{} is incomplete: {}", run->name, join_some(what, 3)),
         .normal =
             "A run ends with all its figures. Those that are missing may be the ones that show the fault.",
         .causes =
             {{"stopped_early",
               "It crashed, hung or hit a limit at that point, or its output was cut when it was copied.",
               "Rerun it and keep standard error too; look at dmesg on its nodes.",
               "Mend what the error names, then measure again."}},
         .run = run->name});
  }
  return diagnosis;
}

}  // namespace hopscope
