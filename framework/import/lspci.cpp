// `lspci -vvv`: the bridges' ACS bits and the GPUs' link state.
#include "import/paste.hpp"

#include <charconv>

namespace hopscope {
namespace {

// "3b:00.0" or "0000:3b:00.0", as the latter; else empty.
std::string address_in(const std::string& word) {
  const std::string full = word.size() == 7 ? "0000:" + word : word;
  const bool fits = full.size() == 12 && full[4] == ':' && full[7] == ':' && full[10] == '.' &&
                    full.find_first_not_of("0123456789abcdef:.") == std::string::npos;
  return fits ? full : "";
}

int64_t bus_after(const Line& line, std::string_view label) {
  const size_t start = line.spaced.find(label) + label.size();
  int64_t bus = 0;
  std::from_chars(line.spaced.data() + start, line.spaced.data() + std::min(start + 2, line.spaced.size()),
                  bus, 16);
  return bus;
}

void read_link(const Line& line, const std::string& prefix, Object& device) {
  if (const auto transfers = line.number_after("Speed")) {
    device.set(prefix + "generation", std::ranges::count_if(std::array{2.5, 5.0, 8.0, 16.0, 32.0, 64.0},
                                                            [&](double step) { return *transfers >= step; }));
  }
  if (const auto lanes = line.number_after("Width x"); lanes > 0)
    device.set(prefix + "width", static_cast<int64_t>(*lanes));
}

}  // namespace

void import_lspci(Paste& paste) {
  std::vector<Object> devices;
  const Line* first = nullptr;
  const Line* denied = nullptr;
  for (Line& line : paste.lines) {
    if (const std::string pci = address_in(line.words.front()); !pci.empty() && line.words.size() > 2) {
      const bool is_gpu = line.says("NVIDIA") && (line.says("VGA") || line.says("3D controller"));
      devices.push_back({{"kind", "pci_device"}, {"pci", pci}, {"gpu", is_gpu}});
    }
    const std::string& label = line.words.front();
    if (line.says("Capabilities: <access denied>")) denied = &line;
    if (label != "ACSCtl:" && label != "LnkCap:" && label != "LnkSta:" &&
        !(label == "Bus:" && line.says("secondary=") && line.says("subordinate=")))
      continue;
    // The output of `lspci -vvv | grep ACSCtl` names no device.
    if (devices.empty() || (label == "ACSCtl:" && devices.back().has("acs_redirect")))
      devices.push_back({{"kind", "pci_device"}});
    Object& device = devices.back();
    if (label == "ACSCtl:") device.set("acs_redirect", line.says("ReqRedir+") || line.says("CmpltRedir+"));
    if (label == "Bus:")
      device.set("first_bus", bus_after(line, "secondary=")).set("last_bus", bus_after(line, "subordinate="));
    if (label.starts_with("Lnk")) read_link(line, label == "LnkCap:" ? "max_" : "", device);
    line.claimed = true;
    if (first == nullptr) first = &line;
  }
  if (denied != nullptr)
    paste.note(*denied, "lspci ran without root, so it shows neither ACS nor link state; run it with sudo");
  if (first == nullptr) first = denied;
  if (first == nullptr) return;
  Run& run = paste.add_run("lspci", *first);
  run.settings.set("readable", denied == nullptr);
  std::ranges::copy_if(devices, std::back_inserter(run.facts), [](const Object& device) {
    return device.flag("gpu") || device.has("first_bus") || device.has("acs_redirect");
  });
}

}  // namespace hopscope
