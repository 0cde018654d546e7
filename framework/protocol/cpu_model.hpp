#pragma once

#include <iosfwd>
#include <string>

namespace hopscope {

// The first CPU of a text in the form of /proc/cpuinfo, or "unknown". On Arm the kernel gives only
// numbers, which become a name such as "ARM Neoverse-V2".
std::string cpu_model_in(std::istream& cpuinfo);

}  // namespace hopscope
