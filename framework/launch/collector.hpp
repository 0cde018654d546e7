// Builds one run of the result from the records and fates of its launches.
#pragma once

#include "launch/execute.hpp"
#include "launch/points.hpp"

#include <set>
#include <unordered_set>

namespace hopscope {

class Collector {
 public:
  // Hosts that the workers describe go into `hosts`.
  Collector(const RunSpec& spec, std::vector<Object>& hosts);

  void begin_round(int64_t ranks);
  void add_record(const std::string& host, const Object& record);
  void add_report(const LaunchReport& report);
  // The fate of one host, or of the whole run if `host` is empty.
  void add_outcome(const std::string& host, Status status, const std::string& reason, bool disabled = false);
  void add_fact(Object fact);

  [[nodiscard]] bool going_well() const { return worst_ == Status::ok; }
  [[nodiscard]] size_t points() const { return points_.added(); }
  Run finish();

 private:
  void add_point(const std::string& host, const Object& record);
  void add_plugins_fact(const std::string& host, const Object& fact);
  void add_host(const RankReport& rank);
  void add_output(const LaunchReport& report);
  void note_silent_tests();
  void add_conditions(const std::string& host, const std::vector<const Object*>& ends);

  const RunSpec& spec_;
  std::vector<Object>& hosts_;
  Run run_;
  bool per_host_;  // each host measures on its own
  List metrics_;
  Points points_;
  int64_t ranks_ = 1;
  Status worst_ = Status::ok;
  // By host, or under "" if the run spans hosts. An empty test stands for all.
  std::set<std::string> ended_well_;
  std::set<std::pair<std::string, std::string>> heard_;
  std::map<std::string, double> mpi_shutdown_s_;
  bool any_enabled_ = false;
  std::unordered_set<std::string> known_hosts_;
  std::map<std::string, Object> set_by_plugin_;  // variables, by host
  std::unordered_set<std::string> known_;        // facts and findings, which every launch repeats
};

// Adds a host, or adds to what is known of it.
void merge_host(std::vector<Object>& hosts, const Object& host);

}  // namespace hopscope
