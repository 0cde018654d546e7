// NVML comes with the driver, so it is loaded at run time. Only calls that read are used.
#include "monitor.hpp"

#if __has_include(<nvml.h>)
#include <dlfcn.h>
#include <fmt/format.h>
#include <nvml.h>

#include <array>

// Calls a function of the library by the name and the type that nvml.h gives it.
#define HOPSCOPE_NVML(function, ...) call<decltype(function)>(#function, __VA_ARGS__)

namespace hopscope::gpu {
namespace {

class NvmlMonitor final : public Monitor {
 public:
  NvmlMonitor() : library_(dlopen("libnvidia-ml.so.1", RTLD_NOW)) {
    if (HOPSCOPE_NVML(nvmlInitWithFlags, 0U) != NVML_SUCCESS) library_ = nullptr;
  }

  std::optional<std::string> driver_version() override {
    std::array<char, NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE> version{};
    if (HOPSCOPE_NVML(nvmlSystemGetDriverVersion, version.data(), unsigned{version.size()}) != NVML_SUCCESS)
      return {};
    return version.data();
  }

  PcieLink pcie_link(const std::string& pci) override {
    nvmlDevice_t device = find(pci);
    unsigned value = 0;
    const auto known = [&](nvmlReturn_t outcome) {
      return outcome == NVML_SUCCESS && value > 0 ? std::optional(value) : std::nullopt;
    };
    return {known(HOPSCOPE_NVML(nvmlDeviceGetCurrPcieLinkGeneration, device, &value)),
            known(HOPSCOPE_NVML(nvmlDeviceGetCurrPcieLinkWidth, device, &value)),
            known(HOPSCOPE_NVML(nvmlDeviceGetMaxPcieLinkGeneration, device, &value)),
            known(HOPSCOPE_NVML(nvmlDeviceGetMaxPcieLinkWidth, device, &value))};
  }

  std::optional<std::vector<std::string>> nvlinks(const std::string& pci) override {
    nvmlDevice_t device = find(pci);
    if (device == nullptr) return {};
    std::vector<std::string> ends;
    for (unsigned link = 0; link < NVML_NVLINK_MAX_LINKS; ++link) {
      nvmlEnableState_t active = NVML_FEATURE_DISABLED;
      if (HOPSCOPE_NVML(nvmlDeviceGetNvLinkState, device, link, &active) != NVML_SUCCESS ||
          active != NVML_FEATURE_ENABLED)
        continue;
      nvmlIntNvLinkDeviceType_t type = NVML_NVLINK_DEVICE_TYPE_UNKNOWN;
      HOPSCOPE_NVML(nvmlDeviceGetNvLinkRemoteDeviceType, device, link, &type);
      nvmlPciInfo_t remote{};
      if (type == NVML_NVLINK_DEVICE_TYPE_SWITCH) {
        ends.emplace_back(kSwitch);
      } else if (HOPSCOPE_NVML(nvmlDeviceGetNvLinkRemotePciInfo_v2, device, link, &remote) == NVML_SUCCESS) {
        ends.push_back(fmt::format("{:04x}:{:02x}:{:02x}.0", remote.domain, remote.bus, remote.device));
      }
    }
    return ends;
  }

  std::optional<std::string> throttling(const std::string& pci) override {
    unsigned long long reasons = 0;
    // Newer headers call this nvmlDeviceGetCurrentClocksEventReasons; every driver exports this name.
    if (call<nvmlReturn_t(nvmlDevice_t, unsigned long long*)>("nvmlDeviceGetCurrentClocksThrottleReasons",
                                                              find(pci), &reasons) != NVML_SUCCESS)
      return {};
    std::string names;
    for (const auto& [bit, name] : {std::pair{nvmlClocksThrottleReasonSwPowerCap, "power_cap"},
                                    {nvmlClocksThrottleReasonHwSlowdown, "hardware_slowdown"},
                                    {nvmlClocksThrottleReasonSwThermalSlowdown, "thermal"},
                                    {nvmlClocksThrottleReasonHwThermalSlowdown, "hardware_thermal"},
                                    {nvmlClocksThrottleReasonHwPowerBrakeSlowdown, "power_brake"}}) {
      if ((reasons & static_cast<unsigned long long>(bit)) != 0)
        names.append(names.empty() ? "" : ",").append(name);
    }
    return names.empty() ? "none" : names;
  }

  std::optional<bool> mig(const std::string& pci) override {
    unsigned current = NVML_DEVICE_MIG_DISABLE;
    unsigned pending = 0;
    const nvmlReturn_t outcome = HOPSCOPE_NVML(nvmlDeviceGetMigMode, find(pci), &current, &pending);
    if (outcome != NVML_SUCCESS && outcome != NVML_ERROR_NOT_SUPPORTED) return {};
    return current == NVML_DEVICE_MIG_ENABLE;
  }

  std::optional<unsigned> processes(const std::string& pci) override {
    // With no room for any, the call says how many there are.
    unsigned count = 0;
    const nvmlReturn_t outcome =
        HOPSCOPE_NVML(nvmlDeviceGetComputeRunningProcesses_v3, find(pci), &count, nullptr);
    if (outcome != NVML_SUCCESS && outcome != NVML_ERROR_INSUFFICIENT_SIZE) return {};
    return count;
  }

 private:
  template <class Function, class... Args>
  nvmlReturn_t call(const char* name, Args... args) {
    auto* function = reinterpret_cast<Function*>(library_ != nullptr ? dlsym(library_, name) : nullptr);
    return function != nullptr ? function(args...) : NVML_ERROR_FUNCTION_NOT_FOUND;
  }

  // Null if unknown, which every call refuses as an invalid argument.
  nvmlDevice_t find(const std::string& pci) {
    nvmlDevice_t device = nullptr;
    return HOPSCOPE_NVML(nvmlDeviceGetHandleByPciBusId_v2, pci.c_str(), &device) == NVML_SUCCESS ? device
                                                                                                 : nullptr;
  }

  void* library_;
};

}  // namespace

std::unique_ptr<Monitor> open_monitor() { return std::make_unique<NvmlMonitor>(); }

}  // namespace hopscope::gpu
#else
std::unique_ptr<hopscope::gpu::Monitor> hopscope::gpu::open_monitor() { return std::make_unique<Monitor>(); }
#endif
