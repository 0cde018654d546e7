// A result for a person at a terminal: what ran, its figures, the findings and the verdict.
#pragma once

#include "report/console.hpp"
#include "report/words.hpp"

namespace hopscope {

enum class Detail : uint8_t {
  findings,  // one line for each run
  figures,   // tables too, with long ones summarised
  all
};

void print_result(const Console& console, const Result& result, const Judgement& judgement, Detail detail);

}  // namespace hopscope
