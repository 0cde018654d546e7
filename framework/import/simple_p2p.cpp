// The CUDA samples' simpleP2P, the one sample that checks the data it moves.
#include "import/matrix.hpp"

namespace hopscope {

void import_simple_p2p(Paste& paste) {
  Run* run = nullptr;
  Object pair;
  for (Line& line : paste.lines) {
    const bool wrong = line.says("Verification error @ element");
    const bool timed =
        line.says("cudaMemcpyPeer / cudaMemcpy between") && line.words.back().ends_with("GB/s");
    if (line.says("simpleP2P] - Starting") || (run == nullptr && (wrong || timed))) {
      run = &paste.add_run("simpleP2P", line);
      pair = {{"path", "peer"}};
    }
    if (run == nullptr) continue;
    if (const auto first = line.number_after("between GPU"), second = line.number_after("and GPU");
        first && second) {
      pair.set("src", gpu_name(static_cast<int64_t>(*first)))
          .set("dst", gpu_name(static_cast<int64_t>(*second)));
    }
    if (timed) {
      // It copies back and forth in turn, and its GB is 2^30 bytes.
      const std::string rate(trim(line.spaced.substr(line.spaced.rfind(':') + 1)));
      add_figure(*run,
                 make_measurement("peer", "bandwidth", 0,
                                  {.operation = Operation::gpu_copy, .statistic = Statistic::mean},
                                  Object(pair).set("peer_access", true)),
                 trim(rate.substr(0, rate.size() - 4)), 0x1p30);
    }
    if ((wrong || line.spaced == "Test failed!") && facts_of(*run, "corruption").empty()) {
      run->facts.push_back(
          Object{{"kind", "corruption"}, {"test", "simpleP2P"}, {"what", line.spaced.substr(0, 200)}}.merge(
              pair));
    }
    line.claimed |= wrong || timed;
    if (line.spaced == "Test failed!" || line.spaced == "Test passed") run = nullptr;
  }
}

}  // namespace hopscope
