// What the job's cgroup and resource limits allow. `root` is for tests.
#pragma once

#include "common/files.hpp"

#include <cstdint>
#include <optional>

namespace hopscope {

// The least of the free memory, the room left in each enclosing cgroup, and `ulimit -v`.
uint64_t available_memory_bytes(const Path& root = "/");

// The CPU time that the cgroup may use, in CPUs, if it is capped.
std::optional<double> cpu_quota(const Path& root = "/");

// The number after `key` in a file of "key value" lines, such as /proc/meminfo.
std::optional<double> keyed_number(const Path& file, std::string_view key);

}  // namespace hopscope
