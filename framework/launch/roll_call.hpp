// Which hosts can be started. A dead host hangs any launch that includes it, so all are tried first.
#pragma once

#include "plan/plan.hpp"

#include <map>

namespace hopscope {

class RollCall {
 public:
  struct Answer {
    Object host = {};  // empty if it did not answer
    std::string reason = {};
    bool is_excused = false;  // the channel to hopscope failed, which is not that host's fault
    std::string twin = {};    // an earlier name in the list that reached a host of the same hostname
  };

  explicit RollCall(const Launcher& launcher) : launcher_(launcher) {}

  // Tries those of a run's hosts that have not been tried, in at most a third of `remaining_s`.
  // Tries none if that is too little for a healthy host.
  void call(const RunSpec& spec, double remaining_s);
  // Tries all again, and gives those that had answered when `answered` was taken and no longer do.
  Strings call_again(const RunSpec& spec, double remaining_s, const Strings& answered);

  // Null for a host that has not been tried.
  [[nodiscard]] const Answer* answer_of(const std::string& listed) const;
  // For Launch::names.
  [[nodiscard]] Object names_for(const Strings& hosts) const;
  [[nodiscard]] Strings answered() const;
  // A launcher that is missing, or that starts nothing anywhere, is no host's fault.
  [[nodiscard]] bool blames_launcher(const Strings& hosts) const;
  // The name under which a host was listed, given the one that results know it by.
  [[nodiscard]] std::string listed_name(const std::string& own_name) const;

 private:
  [[nodiscard]] Strings untried(Strings hosts) const;

  [[nodiscard]] bool by_slurm() const { return launcher_.kind == "srun"; }
  void name_hosts(const Strings& hosts);

  const Launcher& launcher_;
  std::map<std::string, Answer> answers_;
  bool launcher_works_ = false;
};

}  // namespace hopscope
