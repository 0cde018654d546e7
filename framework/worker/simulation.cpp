#include "worker/simulation.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <fstream>

namespace hopscope {

Simulation::Simulation(const Job& job) : job_(job) {
  std::string name = (std::filesystem::temp_directory_path() / "hopscope-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), "cannot make " + name);
  folder_ = name;
  std::ofstream(folder_ / "platform.xml") << fmt::format(
      "<?xml version='1.0'?>\n<!DOCTYPE platform SYSTEM \"https://simgrid.org/simgrid.dtd\">\n<platform "
      "version=\"4.1\">\n"
      "<cluster id=\"cluster\" prefix=\"n\" suffix=\"\" radical=\"0-{}\" speed=\"1Gf\" bw=\"{}Bps\" "
      "lat=\"{}s\"/>\n</platform>\n",
      job.ranks - 1, job.network_model.number("bandwidth").value(),
      job.network_model.number("latency_s").value());
  std::ofstream hosts(folder_ / "hosts");
  for (int64_t rank = 0; rank < job.ranks; ++rank) hosts << 'n' << rank << '\n';
  // smpirun splits its arguments at spaces, which the plugin's own path may hold.
  std::filesystem::create_symlink(simulator_of(job), folder_ / "probe");
  setenv(kSimulatedJobVariable, encode_job(job).c_str(), 1);
}

Simulation::~Simulation() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

Strings Simulation::command() const {
  Strings command{
      "env",       "-C",           folder_.string(), "smpirun", "-np",           std::to_string(job_.ranks),
      "-platform", "platform.xml", "-hostfile",      "hosts",   "-no-privatize", "--log=root.thres:warning"};
  // Sending, starting a send and receiving each cost the overhead, whatever the size.
  for (const char* call : {"os", "ois", "or"})
    command.push_back(
        fmt::format("--cfg=smpi/{}:0:{}:0", call, job_.network_model.number("overhead_s").value()));
  // Only communication takes time. The collectives are named one by one: a selector that imitates a
  // real library simulates 30 times more slowly.
  for (const char* setting : {"smpi/simulate-computation:no", "smpi/wtime:0", "contexts/stack-size:256",
                              "smpi/gather:ompi_binomial", "smpi/bcast:binomial_tree", "smpi/reduce:binomial",
                              "smpi/allreduce:redbcast", "smpi/allgather:GB", "smpi/barrier:ompi_tree"}) {
    command.push_back(std::string("--cfg=") + setting);
  }
  command.emplace_back("./probe");
  return command;
}

}  // namespace hopscope
