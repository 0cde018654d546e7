// A rule is a pure function from a result to findings. Each has its file in rules/ and its line in
// analysis.cpp.
#pragma once

#include "common/statistics.hpp"
#include "common/units.hpp"
#include "result/groups.hpp"

#include <fmt/format.h>

namespace hopscope {

struct Diagnosis {
  std::vector<Finding> findings = {};
  std::string checked = {};  // what it looked for; empty if it had nothing to look at
};

Diagnosis corruption(const Result& result);
Diagnosis incomplete(const Result& result);
Diagnosis unreachable(const Result& result);
Diagnosis hardware(const Result& result);
Diagnosis expectations(const Result& result);
Diagnosis shared_core(const Result& result);
Diagnosis slow_path(const Result& result);
Diagnosis p2p_broken(const Result& result);
Diagnosis stalled(const Result& result);
Diagnosis throttled(const Result& result);
Diagnosis p2p_no_gain(const Result& result);
Diagnosis shared_uplink(const Result& result);
Diagnosis pcie_link(const Result& result);
Diagnosis slow_everywhere(const Result& result);
Diagnosis slow_links(const Result& result);
Diagnosis root_bound(const Result& result);
Diagnosis cliff(const Result& result);
Diagnosis best_algorithm(const Result& result);
Diagnosis size_steps(const Result& result);
Diagnosis copy_bound(const Result& result);
Diagnosis invalid_stream(const Result& result);
Diagnosis disturbed(const Result& result);

// The runs to judge: no experiment, except a variant, which stands for a run that the user could
// have asked for.
std::vector<const Run*> subjects(const Result& result);
// Those whose times are the machine's and not the scheduler's.
std::vector<const Run*> timed_subjects(const Result& result);
bool shares_cores(const Run& run);
// Why figures that a run took on a host, or on any if that is empty, cannot be held against it; empty
// if they can.
std::string disturbance(const Run& run, const std::string& host);

// Payload bytes a second in one direction, whichever way the figure was counted.
std::optional<double> throughput(const Measurement& figure);
// Seconds for one message or copy.
std::optional<double> time_of(const Measurement& figure);
inline double bytes_of(const Measurement& figure) { return figure.at.number("bytes").value_or(0); }

// Notes in `finding.at` that a host is concerned: "host" for one, "hosts" for several.
void add_host(Finding& finding, const std::string& host);
// " on n[01-04]" if the result has several hosts.
std::string on_hosts(const Result& result, const Finding& finding);
// "gpu0-gpu2, gpu0-gpu3 and 6 more"
std::string link_list(const std::vector<Link>& links, std::string_view between = "-");

}  // namespace hopscope
