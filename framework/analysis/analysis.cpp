#include "analysis/analysis.hpp"

namespace hopscope {

void analyse(Result& result) {
  result.findings.clear();
  for (const Run& run : result.runs)
    result.findings.insert(result.findings.end(), run.findings.begin(), run.findings.end());
}

Strings checks_made(const Result& /*result*/) { return {}; }

}  // namespace hopscope
