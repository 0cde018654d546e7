// From a result to findings and a verdict. It reads nothing but the result.
#pragma once

#include "result/result.hpp"

namespace hopscope {

// Replaces the result's findings, gravest first.
void analyse(Result& result);

enum class Outcome : uint8_t { healthy = 0, at_fault = 1, no_verdict = 3 };

struct Judgement {
  Outcome outcome;
  Strings reasons;            // why it is not healthy
  Strings finding_ids = {};   // of the findings at or above `fail_on`
  Strings failed_hosts = {};  // that those name
};

Judgement judge(const Result& result, Severity fail_on = Severity::critical);

}  // namespace hopscope
