#include "import/import.hpp"

#include "common/error.hpp"
#include "common/units.hpp"
#include "import/context.hpp"
#include "import/paste.hpp"
#include "result/merge.hpp"
#include "result/store.hpp"

#include <map>

namespace hopscope {
namespace {

// CSV comes last, since it takes any table that the others have left.
constexpr std::array kImporters{import_nvbandwidth, import_cuda_sample, import_simple_p2p, import_topology,
                                import_lspci,       import_osu,         import_imb,        import_stream,
                                tabulate_labelled,  import_csv};

}  // namespace

void import_text(const std::string& name, std::string text, Result& result) {
  if (trim(text).starts_with('{') &&
      (contains(text.substr(0, 4096), "hopscope.result") || !contains(text.substr(0, 4096), "nvbandwidth"))) {
    try {
      return merge(parse_result(std::move(text)), result);
    } catch (const InputError& error) {
      refuse("{}: {}", name, error.what());
    }
  }
  if (text.size() > kMostTextBytes)
    refuse("{} is larger than the limit of {}", name, human_bytes(kMostTextBytes));
  if (text.starts_with("PK\x03\x04")) refuse("{} is a workbook or an archive; save the sheet as CSV", name);
  Paste paste(name, text, result.assumptions);
  for (const auto importer : kImporters) importer(paste);
  read_leftovers(paste);
  Result imported;
  paste.finish(imported);
  if (imported.runs.empty()) {
    refuse(
        "{}: {}{}\nhopscope reads its own results, OSU, IMB, STREAM, nvbandwidth, p2pBandwidthLatencyTest, "
        "simpleP2P, nvidia-smi topo and lspci,\n"
        "and CSV whose header has units, such as \"size (MiB),time (ms)\"",
        name, paste.lines.empty() ? "it is empty" : "nothing in it was recognised",
        imported.notes.empty() ? "" : "\n" + imported.notes.front());
  }
  merge(std::move(imported), result);
}

Result import_files(const Strings& files, const Object& assumptions) {
  Result result = new_result();
  result.assumptions = assumptions;
  // Two files of one name are told apart by their paths.
  std::map<Path, int> namesakes;
  for (const std::string& file : files) ++namesakes[Path(file).filename()];
  for (const std::string& file : files) {
    import_text(file == "-"                            ? "stdin"
                : namesakes[Path(file).filename()] > 1 ? file
                                                       : Path(file).filename().string(),
                read_text(file, kMostTextBytes, kMostResultBytes), result);
  }
  apply_assumptions(result);
  attach_context(result);
  return result;
}

}  // namespace hopscope
