#include "import/context.hpp"

#include <fmt/format.h>

#include <charconv>
#include <map>
#include <set>

namespace hopscope {
namespace {

// The run's GPUs in the order of their PCI addresses, which is nvidia-smi's, each with its address if known.
using Gpus = std::vector<std::pair<std::string, std::string>>;

Gpus gpus_of(const Run& run) {
  std::map<std::string, std::string, decltype(&natural_less)> pci_of(natural_less);
  for (const Measurement& m : run.measurements) {
    for (const char* end : {"src", "dst"}) {
      if (m.at.text(end).starts_with("gpu")) pci_of.try_emplace(m.at.text(end));
    }
  }
  for (const Object* gpu : pci_of.empty() ? std::vector<const Object*>{} : facts_of(run, "gpu"))
    pci_of[gpu->text("name")] = gpu->text("pci");
  Gpus gpus(pci_of.begin(), pci_of.end());
  if (std::ranges::none_of(gpus, [](const auto& gpu) { return gpu.second.empty(); }))
    std::ranges::stable_sort(gpus, {}, &Gpus::value_type::second);
  return gpus;
}

class Sources {
 public:
  explicit Sources(const Result& result) {
    for (const Run& run : result.runs) {
      if (!run.measurements.empty()) files_with_figures_.insert(run.settings.text("file"));
      if (run.plugin == "lspci" || run.plugin == "nvidia-smi topo") runs_.push_back(&run);
    }
  }

  [[nodiscard]] bool stand_alone() const { return !runs_.empty() && files_with_figures_.empty(); }

  [[nodiscard]] std::vector<const Run*> of(const Run& run, std::string_view tool) const {
    std::vector<const Run*> own;
    std::vector<const Run*> others;
    for (const Run* source : runs_) {
      const std::string& file = source->settings.text("file");
      if (source->plugin == tool && file == run.settings.text("file")) own.push_back(source);
      if (source->plugin == tool && !files_with_figures_.contains(file)) others.push_back(source);
    }
    std::vector<const Run*>& found = own.empty() ? others : own;
    found.resize(std::min<size_t>(found.size(), 4));
    return found;
  }

 private:
  std::set<std::string> files_with_figures_;
  std::vector<const Run*> runs_;
};

void attach_topology(const Run& topology, const Gpus& gpus, Run& run, Strings& notes) {
  if (topology.settings.integer("gpus") != std::ssize(gpus)) {
    return notes.push_back(fmt::format("{} has {} GPUs and {} has {}, so the topology was not applied to it",
                                       topology.name, topology.settings.integer("gpus"), run.name,
                                       gpus.size()));
  }
  std::map<std::string, std::string> name_of;
  for (size_t i = 0; i < gpus.size(); ++i) name_of["gpu" + std::to_string(i)] = gpus[i].first;
  std::map<Link, std::string> class_of;
  for (const Object* fact : facts_of(topology, "link")) {
    const Link link{name_of[fact->text("src")], name_of[fact->text("dst")]};
    run.facts.push_back(Object(*fact).set("src", link[0]).set("dst", link[1]));
    if (fact->has("link_class")) class_of[link] = fact->text("link_class");
  }
  for (Measurement& m : run.measurements) {
    if (const auto found = class_of.find({m.at.text("src"), m.at.text("dst")}); found != class_of.end())
      m.at.set("link_class", found->second);
  }
}

bool is_above(const Object& bridge, const std::string& pci) {
  int64_t bus = -1;
  if (pci.size() == 12) std::from_chars(pci.data() + 5, pci.data() + 7, bus, 16);
  return bridge.text("pci").substr(0, 4) == pci.substr(0, 4) && bus >= bridge.integer("first_bus", 256) &&
         bus <= bridge.integer("last_bus", -2);
}

// Peer traffic crosses the bridges that are above one of the two GPUs but not above both.
Object acs_between(const Run& lspci, const Gpus::value_type& a, const Gpus::value_type& b) {
  Strings redirecting;
  size_t crossed = 0;
  for (const Object& bridge : lspci.facts) {
    if (is_above(bridge, a.second) == is_above(bridge, b.second)) continue;
    ++crossed;
    if (bridge.flag("acs_redirect")) redirecting.push_back(bridge.text("pci"));
  }
  if (redirecting.empty() && (crossed < 2 || !lspci.settings.flag("readable"))) return {};
  return {{"kind", "link"},
          {"src", a.first},
          {"dst", b.first},
          {"acs_redirect", redirecting.empty() ? "off" : "on"},
          {"acs_bridges", join(redirecting, ",")}};
}

Object link_of(const Object& device, const std::string& gpu) {
  return device.without({"gpu"}).set("kind", "pcie_link").set("endpoint", gpu);
}

// Adds the addresses of the GPUs that it finds to `placed`.
void attach_lspci(const Run& lspci, Gpus gpus, Run& run, std::set<std::string>& placed) {
  Strings listed;
  Strings redirecting;
  for (const Object& device : lspci.facts) {
    if (device.flag("gpu")) listed.push_back(device.text("pci"));
    if (device.flag("acs_redirect"))
      add_once(redirecting, device.has("pci") ? device.text("pci") : "bridges that it does not name");
  }
  if (std::ranges::any_of(lspci.facts, [](const Object& device) { return device.has("acs_redirect"); }))
    run.facts.push_back({{"kind", "acs"}, {"bridges", redirecting}});
  std::ranges::sort(listed);
  for (size_t i = 0; i < gpus.size() && listed.size() == gpus.size(); ++i) {
    if (gpus[i].second.empty()) gpus[i].second = listed[i];
  }
  const bool has_links = !facts_of(run, "pcie_link").empty();
  for (const auto& gpu : gpus) {
    const auto device = std::ranges::find_if(
        lspci.facts, [&](const Object& fact) { return fact.flag("gpu") && fact.text("pci") == gpu.second; });
    if (device != lspci.facts.end()) placed.insert(gpu.second);
    if (device != lspci.facts.end() && !has_links) run.facts.push_back(link_of(*device, gpu.first));
    for (const auto& peer : gpus) {
      if (&gpu == &peer || gpu.second.empty() || peer.second.empty()) continue;
      if (Object link = acs_between(lspci, gpu, peer); !link.empty()) run.facts.push_back(std::move(link));
    }
  }
}

}  // namespace

void attach_context(Result& result) {
  constexpr size_t kMostGpus = 128;
  const Sources sources(result);
  if (sources.stand_alone()) {
    result.notes.emplace_back(
        "A topology alone has no figures to judge. Give explain the output of p2pBandwidthLatencyTest or "
        "nvbandwidth with it, or measure: hopscope run gpu");
  }
  std::set<std::string> placed;
  for (Run& run : result.runs) {
    if (run.measurements.empty()) continue;
    const auto topologies = sources.of(run, "nvidia-smi topo");
    const auto listings = sources.of(run, "lspci");
    if ((topologies.empty() && listings.empty()) || run.hosts.size() > 1 || run.plugin == "simpleP2P")
      continue;
    const Gpus gpus = gpus_of(run);
    if (gpus.empty() || gpus.size() > kMostGpus) continue;
    for (const Run* topology : topologies) attach_topology(*topology, gpus, run, result.notes);
    for (const Run* lspci : listings) attach_lspci(*lspci, gpus, run, placed);
  }
  // A GPU that no figure is known to be of still has its link.
  for (Run& run : result.runs) {
    if (run.plugin != "lspci" || !facts_of(run, "pcie_link").empty()) continue;
    for (const Object& device : std::vector(run.facts)) {
      if (device.flag("gpu") && !placed.contains(device.text("pci")))
        run.facts.push_back(link_of(device, device.text("pci")));
    }
  }
}

}  // namespace hopscope
