#include "worker/machine.hpp"

#include "common/environment.hpp"
#include "common/files.hpp"
#include "common/process.hpp"
#include "common/statistics.hpp"
#include "worker/limits.hpp"

#include <hopscope/team.hpp>

#include <gnu/libc-version.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

namespace hopscope {
namespace {

// For each level of the machine, the CPUs of each of its parts.
Object describe_topology(hwloc_topology_t topology) {
  Object out;
  for (const auto& [name, type] : {std::pair{"packages", HWLOC_OBJ_PACKAGE},
                                   {"numa_nodes", HWLOC_OBJ_NUMANODE},
                                   {"l3", HWLOC_OBJ_L3CACHE},
                                   {"l2", HWLOC_OBJ_L2CACHE},
                                   {"l1d", HWLOC_OBJ_L1CACHE},
                                   {"cores", HWLOC_OBJ_CORE}}) {
    Strings parts;
    for (hwloc_obj_t part = nullptr; (part = hwloc_get_next_obj_by_type(topology, type, part)) != nullptr;) {
      if (parts.empty() && hwloc_obj_type_is_cache(type) != 0)
        out.set(std::string(name) + "_bytes", part->attr->cache.size);
      parts.push_back(Topology::to_list(part->cpuset));
    }
    if (!parts.empty()) out.set(name, parts);
  }
  return out;
}

}  // namespace

Object describe_host() {
  utsname system{};
  uname(&system);
  const std::string modes =
      read_system_file("/sys/kernel/mm/transparent_hugepage/enabled");  // "always [madvise] never"
  const size_t chosen = modes.find('[');
  const Topology topology;
  Object host{
      {"kernel", system.release},
      {"architecture", system.machine},
      {"glibc", gnu_get_libc_version()},
      {"memory_bytes", static_cast<int64_t>(1024 * keyed_number("/proc/meminfo", "MemTotal:").value_or(0))},
      {"numa_nodes", hwloc_bitmap_weight(hwloc_topology_get_complete_nodeset(topology.get()))},
      {"huge_pages",
       chosen == std::string::npos ? "unknown" : modes.substr(chosen + 1, modes.find(']') - chosen - 1)},
      {"cpus_allowed", Topology::to_list(topology.cpus())},
      {"topology", describe_topology(topology.get())}};
  // As under HWLOC_SYNTHETIC.
  if (hwloc_topology_is_thissystem(topology.get()) == 0) host.set("topology_is_made_up", true);
  if (const auto quota = cpu_quota()) host.set("cpu_quota", *quota);
  return host;
}

bool is_tuning_variable(const std::string& name) {
  static const Strings steering{"UCX_*",          "UCC_*",
                                "HCOLL_*",        "MPIR_CVAR_*",
                                "MPICH_*",        "MV2_*",
                                "MVP_*",          "I_MPI_*",
                                "OMPI_MCA_btl*",  "OMPI_MCA_pml*",
                                "OMPI_MCA_mtl*",  "OMPI_MCA_coll*",
                                "OMPI_MCA_osc*",  "OMPI_MCA_smsc*",
                                "FI_*",           "PSM2_*",
                                "PSM3_*",         "MALLOC_*",
                                "GLIBC_TUNABLES", "LD_PRELOAD",
                                "OMP_*",          "CUDA_VISIBLE_DEVICES",
                                "CUDA_DEVICE_*",  "CUDA_LAUNCH_BLOCKING",
                                "HWLOC_*"};
  // These are set for the launcher or by it, many anew for each process, and tune nothing.
  static const Strings launchers_own{"MPIR_CVAR_CH3_INTERFACE_HOSTNAME",
                                     "HWLOC_XMLFILE",
                                     "HWLOC_THISSYSTEM",
                                     "I_MPI_HYDRA_*",
                                     "I_MPI_INFO_*",
                                     "I_MPI_INTERNAL_*",
                                     "I_MPI_JOB_*",
                                     "I_MPI_PIN",
                                     "I_MPI_PIN_INFO",
                                     "I_MPI_PIN_MAPPING",
                                     "I_MPI_BIND_WIN_ALLOCATE",
                                     "I_MPI_RETURN_WIN_MEM_NUMA"};
  return matches_any(name, steering) && !matches_any(name, launchers_own);
}

Object tuning_variables(const Object& also) {
  static const Strings secrets{"*key*",        "*token*", "*secret*", "*passw*", "*auth*",
                               "*credential*", "*uuid*",  "*licen*",  "*cookie*"};
  Object out;
  for (const auto& [name, value] : own_environment()) {
    if (also.has(name) || is_tuning_variable(name))
      out.set(name, matches_any(lower(name), secrets) ? "(withheld)" : value);
  }
  return out;
}

double core_distance_s() {
  constexpr uint64_t kPasses = 400;
  const Topology topology;
  const Cpus cores = one_per_core(topology.cpus());
  if (cores.size() < 2) return 0;
  Team team(topology, {cores[0], cores[1]});
  std::vector<double> times_s;
  for (const double start_s = clock_s(); times_s.size() < 9 && clock_s() < start_s + 0.02;) {
    alignas(128) std::atomic<uint64_t> turn = 0;
    const double before_s = clock_s();
    team.run([&](size_t member) {
      for (uint64_t own = member; own < kPasses && turn.load() < kPasses; own += 2) {
        spin_until([&] { return turn.load() >= own; });
        // On busy cores each pass waits for a time slice.
        turn.store(own % 16 < 2 && clock_s() > start_s + 0.02 ? 2 * kPasses : own + 1);
      }
    });
    if (turn.load() == kPasses) times_s.push_back((clock_s() - before_s) / kPasses);
  }

  return times_s.empty() ? 0 : median(times_s);
}

CpuTimes cpu_times() {
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  sched_getaffinity(0, sizeof allowed, &allowed);
  const double tick_s = 1.0 / static_cast<double>(sysconf(_SC_CLK_TCK));
  CpuTimes times;
  // "cpuN user nice system idle iowait irq softirq steal ..."
  for (const std::string& line : split(read_system_file("/proc/stat"), "\n")) {
    if (!line.starts_with("cpu")) break;
    const Strings fields = split(line);
    const auto cpu = to_number(fields[0].substr(3));
    if (!cpu || fields.size() < 9 || !CPU_ISSET(static_cast<size_t>(*cpu), &allowed)) continue;
    for (const size_t column : {1, 2, 3}) times.busy_s += tick_s * to_number(fields[column]).value_or(0);
    times.stolen_s += tick_s * to_number(fields[8]).value_or(0);
    ++times.cpus;
  }
  return times;
}

}  // namespace hopscope
