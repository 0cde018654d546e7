// One launch in progress: its launcher, its workers and its deadlines.
#pragma once

#include "launch/execute.hpp"
#include "launch/listener.hpp"

#include <unordered_set>

namespace hopscope {

class Running {
 public:
  // Workers name `index` when they introduce themselves.
  Running(size_t index, Launch launch, const Launcher& launcher, double deadline_s, Listener& listener,
          const RecordHandler& on_record);

  [[nodiscard]] int descriptor() const { return process_.messages.descriptor(); }

  void welcome(Listener::Connection connection, const Introduction& worker);
  void take(Listener::Connection connection, std::string message);
  void lose(Listener::Connection connection);

  // Returns true when the launch is over.
  bool step();
  LaunchReport finish();

 private:
  [[nodiscard]] size_t expected() const { return workers_of(launch_); }
  [[nodiscard]] std::string name_of_host(const Introduction& worker) const;
  void keep_output(const std::string& printed);
  [[nodiscard]] bool has_heard_enough() const;
  void hold_deadlines();
  void check_placement();
  void note_failure(RankReport& rank);
  void wind_up_after_failure();
  bool has_lost_a_connection();
  void tell_workers_to_stop();
  void release_workers();
  void stop(Status status, std::string reason);

  Launch launch_;
  bool named_by_slurm_;
  Listener& listener_;
  const RecordHandler& on_record_;
  std::string encoded_job_;
  Object environment_;
  Descriptor host_file_;
  double start_s_ = clock_s();
  Process process_;

  LaunchReport report_;
  std::map<Listener::Connection, RankReport> workers_;
  std::unordered_set<Listener::Connection> speaking_;  // those whose end is still to come
  std::unordered_set<std::string> hosts_;
  size_t ends_ = 0;
  size_t failures_ = 0;
  bool bad_record_ = false;
  bool told_to_stop_ = false;
  bool released_ = false;
  bool saw_failed_child_ = false;
  double next_look_s_ = 0;
  double last_message_s_ = 0;
  std::optional<double> first_failure_s_;
  std::optional<int> launcher_status_;
  double launcher_end_s_ = 0;
  std::optional<double> kill_at_s_;
};

}  // namespace hopscope
