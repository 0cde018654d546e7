#include "protocol/cpu_model.hpp"

#include "common/value.hpp"

#include <fmt/format.h>

#include <array>
#include <istream>

namespace hopscope {
namespace {

struct ArmPart {
  std::string_view implementer;
  std::string_view part;
  std::string_view name;
};

// The cores of servers, by the numbers in Linux's arch/arm64/include/asm/cputype.h.
constexpr auto kArmParts = std::to_array<ArmPart>({
    {"0x41", "0xd08", "ARM Cortex-A72"},
    {"0x41", "0xd0c", "ARM Neoverse-N1"},
    {"0x41", "0xd40", "ARM Neoverse-V1"},
    {"0x41", "0xd49", "ARM Neoverse-N2"},
    {"0x41", "0xd4f", "ARM Neoverse-V2"},
    {"0x41", "0xd84", "ARM Neoverse-V3"},
    {"0x41", "0xd8e", "ARM Neoverse-N3"},
    {"0x43", "0x0a1", "Cavium ThunderX"},
    {"0x43", "0x0af", "Cavium ThunderX2"},
    {"0x46", "0x001", "Fujitsu A64FX"},
    {"0x48", "0xd01", "HiSilicon TSV110 (Kunpeng 920)"},
    {"0x6d", "0xd49", "Microsoft Azure Cobalt 100"},
    {"0xc0", "0xac3", "Ampere-1"},
    {"0xc0", "0xac4", "Ampere-1A"},
});

std::string arm_model(const std::string& implementer, const std::string& part) {
  for (const ArmPart& known : kArmParts) {
    if (known.implementer == implementer && known.part == part) return std::string(known.name);
  }
  return fmt::format("Arm implementer {} part {}", implementer, part);
}

}  // namespace

std::string cpu_model_in(std::istream& cpuinfo) {
  // An empty line ends the first CPU. The kernel makes the text as it is read, which takes long on a large
  // node.
  Object fields;
  for (std::string line; std::getline(cpuinfo, line) && contains(line, ":");) {
    const std::string_view text = line;
    fields.set(trim(text.substr(0, text.find(':'))), trim(text.substr(text.find(':') + 1)));
  }
  if (fields.has("CPU part")) return arm_model(fields.text("CPU implementer"), fields.text("CPU part"));
  if (fields.has("model name")) return fields.text("model name");
  return fields.has("cpu") ? fields.text("cpu") : "unknown";  // as on POWER
}

}  // namespace hopscope
