// What the terminal and the page say alike.
#pragma once

#include "analysis/analysis.hpp"

#include <map>

namespace hopscope {

// "Healthy", "At fault" or "No verdict", and why, in one line.
std::string verdict_line(const Result& result, const Judgement& judgement);
// "stream, measured, 12 figures in 1.44 s"
std::string describe_run(const Run& run);
// The hosts under each description, such as "AMD EPYC, 2 cores, 1 NUMA node, 24 GiB".
std::map<std::string, Strings> hosts_by_description(const Result& result);
// "likely, simulated, in osu.txt:3": how far to trust a finding, and its run where that is not plain.
std::string qualifiers(const Result& result, const Finding& finding);
// "allocator_mmap (confirmed)"
std::string cause_title(const Cause& cause);

}  // namespace hopscope
