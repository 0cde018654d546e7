// A job under SimGrid's SMPI: one rank a host, each host on its own full-duplex link to one switch.
#pragma once

#include "common/files.hpp"
#include "protocol/job.hpp"

namespace hopscope {

// How the job reaches the simulated ranks: smpirun is a shell script, which would mangle an argument.
constexpr const char* kSimulatedJobVariable = "HOPSCOPE_SIMULATED_JOB";

// Holds the files that smpirun needs, for as long as it lives.
class Simulation {
 public:
  explicit Simulation(const Job& job);
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  [[nodiscard]] Strings command() const;

 private:
  const Job& job_;
  Path folder_;
};

}  // namespace hopscope
