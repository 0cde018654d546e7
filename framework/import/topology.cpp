// `nvidia-smi topo -m`, and the peer-access matrices of `nvidia-smi topo -p2p`.
#include "import/matrix.hpp"

#include <fmt/format.h>

namespace hopscope {
namespace {

std::string label(size_t gpu) { return "GPU" + std::to_string(gpu); }

void add_link(Run& run, size_t from, size_t to, const std::string& cell) {
  Object link{{"kind", "link"},
              {"src", gpu_name(static_cast<int64_t>(from))},
              {"dst", gpu_name(static_cast<int64_t>(to))}};
  if (has({"PIX", "PXB", "PHB", "NODE", "SYS", "SOC"}, cell) ||
      (cell.starts_with("NV") && to_count(cell.substr(2)))) {
    run.facts.push_back(link.set("link_class", cell == "SOC" ? "SYS" : cell));  // its name in older drivers
  } else if (has({"OK", "CNS", "GNS", "TNS", "NS"}, cell)) {
    run.facts.push_back(link.set("peer_capable", cell == "OK"));
  }
}

}  // namespace

void import_topology(Paste& paste) {
  for (size_t i = 0; i + 1 < paste.lines.size(); ++i) {
    Line& header = paste.lines[i];
    const Strings& next = paste.lines[i + 1].words;
    if (header.words.front() != "GPU0" || next.size() < 2 || next[0] != "GPU0" || next[1] != "X") continue;
    size_t gpus = 0;
    while (gpus < header.words.size() && header.words[gpus] == label(gpus)) ++gpus;
    Run& run = paste.add_run("nvidia-smi topo", header);
    header.claimed = true;
    size_t row = 0;
    for (; row < gpus && i + 1 < paste.lines.size() && paste.lines[i + 1].words.front() == label(row) &&
           paste.lines[i + 1].words.size() > gpus;
         ++row) {
      Line& line = paste.lines[++i];
      line.claimed = true;
      for (size_t column = 0; column < gpus; ++column) add_link(run, row, column, line.words[column + 1]);
    }
    run.settings.set("gpus", gpus);
    if (row < gpus) Paste::incomplete(run, fmt::format("it has {} of {} rows", row, gpus));
  }
}

}  // namespace hopscope
