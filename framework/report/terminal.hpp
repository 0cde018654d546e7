// A result for a person at a terminal: what ran, its figures, the findings and the verdict.
#pragma once

#include "analysis/analysis.hpp"
#include "report/console.hpp"

namespace hopscope {

enum class Detail : uint8_t {
  findings,  // one line for each run
  figures,   // tables too, with long ones summarised
  all
};

void print_result(const Console& console, const Result& result, const Judgement& judgement, Detail detail);

// "Healthy", "At fault" or "No verdict", and why, in one line.
std::string verdict_line(const Result& result, const Judgement& judgement);
// "stream, measured, 12 figures in 1.44 s"
std::string describe_run(const Run& run);
// "AMD EPYC, 2 cores, 1 NUMA node, 24 GiB"
std::string describe_host(const Object& host);

}  // namespace hopscope
