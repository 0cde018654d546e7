#include "worker/limits.hpp"

#include "common/text.hpp"

#include <sys/resource.h>

namespace hopscope {
namespace {

// This process's cgroup and those above it, for version 2 and for version 1's `controller`.
std::vector<Path> cgroups(const Path& root, const std::string& controller) {
  std::vector<Path> out;
  for (const std::string& line : split(read_system_file(root / "proc/self/cgroup"), "\n")) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && !has(split(controllers, ","), controller)) continue;
    for (Path group = Path(line.substr(second + 1)).relative_path();; group = group.parent_path()) {
      out.push_back(root / "sys/fs/cgroup" / controllers / group);
      if (group.empty()) break;
    }
  }
  return out;
}

std::optional<double> number_in(const Path& file) { return to_number(read_system_file(file)); }

}  // namespace

std::optional<double> keyed_number(const Path& file, std::string_view key) {
  const Strings words = split(read_system_file(file));
  const auto found = std::ranges::find(words, key);
  return words.end() - found >= 2 ? to_number(found[1]) : std::nullopt;
}

uint64_t available_memory_bytes(const Path& root) {
  double available = 1024 * keyed_number(root / "proc/meminfo", "MemAvailable:").value_or(1e15);
  for (const Path& group : cgroups(root, "memory")) {
    const bool version_1 = std::filesystem::exists(group / "memory.limit_in_bytes");
    const auto limit = number_in(group / (version_1 ? "memory.limit_in_bytes" : "memory.max"));
    if (!limit || *limit > 1e18) continue;
    // Usage includes the page cache, which the kernel gives back before it kills anything.
    double used = number_in(group / (version_1 ? "memory.usage_in_bytes" : "memory.current")).value_or(0);
    for (const std::string cache : {"inactive_file", "active_file"}) {
      used -= keyed_number(group / "memory.stat", version_1 ? "total_" + cache : cache).value_or(0);
    }
    available = std::min(available, *limit - used);
  }
  if (rlimit space{}; getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY) {
    available =
        std::min(available, static_cast<double>(space.rlim_cur) -
                                1024 * keyed_number(root / "proc/self/status", "VmSize:").value_or(0));
  }
  // Page tables and the libraries' own buffers come on top of what a plugin asks for.
  return static_cast<uint64_t>(std::max(0.0, 0.95 * available - 0x1p24));
}

std::optional<double> cpu_quota(const Path& root) {
  std::optional<double> least;
  for (const Path& group : cgroups(root, "cpu")) {
    // "quota period" in one file for version 2, in two for version 1; no cap is "max" or -1.
    const Strings parts =
        split(read_system_file(group / "cpu.max") + " " + read_system_file(group / "cpu.cfs_quota_us") + " " +
              read_system_file(group / "cpu.cfs_period_us"));
    if (parts.size() != 2) continue;
    const double cpus = to_number(parts[0]).value_or(-1) / to_number(parts[1]).value_or(1);
    if (cpus > 0) least = std::min(least.value_or(cpus), cpus);
  }
  return least;
}

}  // namespace hopscope
