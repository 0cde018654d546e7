#include "worker/supervisor.hpp"

#include "common/json.hpp"
#include "common/process.hpp"
#include "common/units.hpp"
#include "result/names.hpp"
#include "worker/machine.hpp"

#include <sys/wait.h>

#include <csignal>
#include <ctime>

namespace hopscope {
namespace {

constexpr size_t kMostRecordBytes = size_t{64} << 20;
constexpr double kTermGraceS = 0.2;
constexpr double kKillGraceS = 0.3;

// A launcher signals the probe along with this process.
bool was_stopped_by_launcher(int wait_status) {
  return interrupted() && WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGTERM;
}

class Supervisor {
 public:
  // An MPI library prints why it aborts, and then has the launcher kill every process, this one too.
  // So the probe is held after it prints, until its words are on their way.
  Supervisor(const Job& job, const Strings& command, Uplink& host)
      : job_(job),
        host_(host),
        probe_(command, {.parent_death_signal = SIGKILL,
                         .with_data = true,
                         .held_on_output = job.mpi && job.network_model.empty()}) {}

  Object watch() {
    Fate fate = wait_for_fate();
    if (job_.mpi && fate.status == Status::timeout && !skipped_.empty())
      fate.reason += fmt::format("; it skipped test {}, which all ranks or none must do", skipped_);
    // Ending the probe may make other ranks abort the job, so the reason goes first.
    if (fate.status > Status::skipped)
      host_.send(
          to_json(Object{{"type", "fate"}, {"status", name_of(fate.status)}, {"reason", fate.reason}}));
    stop(SIGTERM, kTermGraceS);
    stop(SIGKILL, kKillGraceS);
    if (probe_.status()) kill_descendants();
    relay();
    enter("ended", 0);
    if (!probe_.status()) fate.reason += "; its process cannot be killed";
    return end_record(fate);
  }

 private:
  struct Fate {
    Status status;
    std::string reason;
  };

  Fate wait_for_fate() {
    const double budget_end_s = start_s_ + job_.deadlines.total_s;
    while (true) {
      wait_for_news({probe_.data.descriptor(), probe_.messages.descriptor(), host_.descriptor()},
                    std::min(phase_start_s_ + phase_limit_s_, budget_end_s) - clock_s());
      // One read empties a pipe, so all that the probe wrote before it stopped or ended is passed on.
      const bool held = probe_.is_held();
      const std::optional<int> ended = probe_.status();
      relay();
      if (held) probe_.signal(SIGCONT);

      if (record_bytes_ > kMostRecordBytes)
        return {Status::failed,
                fmt::format("the plugin sent more than {} of records", human_bytes(kMostRecordBytes))};
      if (done_ && (ended || done_->status == Status::failed)) return *done_;
      if (ended && !was_stopped_by_launcher(*ended))
        return {Status::crashed, fmt::format("the plugin {} {}", describe_exit(*ended), last_activity_)};
      if (clock_s() >= budget_end_s) return {Status::timeout, "the overall budget ran out " + last_activity_};
      if (clock_s() >= phase_start_s_ + phase_limit_s_)
        return {Status::timeout,
                fmt::format("still {} after {}", last_activity_, human_time(phase_limit_s_))};
      if (interrupted() || host_.receive(0) || host_.has_hung_up())
        return {Status::failed, fmt::format("{} {}", kStoppedFromOutside, last_activity_)};
    }
  }

  void enter(const std::string& phase, double limit_s) {
    if (phase == phase_) return;
    phase_times_.set(phase_ + "_s", clock_s() - phase_start_s_);
    phase_ = phase;
    phase_start_s_ = clock_s();
    phase_limit_s_ = limit_s;
  }

  void relay() {
    // In this order, output reaches the host after the phase that it was printed in.
    const std::string printed = probe_.messages.read();
    relay_records(probe_.data.read());
    if (!printed.empty()) host_.send(to_json(Object{{"type", "output"}, {"text", Tail::end_of(printed)}}));
  }

  void relay_records(const std::string& arrived) {
    if ((record_bytes_ += arrived.size()) > kMostRecordBytes) return;
    pending_ += arrived;
    if (!contains(arrived, "\n")) return;
    const size_t complete = pending_.rfind('\n') + 1;
    for (const std::string& record : split(std::string_view(pending_).substr(0, complete), "\n"))
      take(record);
    pending_.erase(0, complete);
  }

  void take(const std::string& record) {
    if (record.starts_with(R"({"type":"done")")) {
      const Object done = parse_json(record).object();
      done_ = {choice_in<Status>(done, "status"), done.text("reason")};
      return;
    }
    if (record.starts_with(R"({"type":"phase")")) {
      const Object phase = parse_json(record).object();
      const bool measuring = phase.text("phase") == "measuring";
      last_activity_ = measuring ? "in test " + phase.text("test") : "in shutdown, with all figures taken";
      enter(phase.text("phase"), measuring ? job_.deadlines.measuring_s : job_.deadlines.shutdown_s);
    }
    if (record.starts_with(R"({"type":"fact","fact":{"kind":"skipped_test")"))
      skipped_ = parse_json(record).object().object("fact").text("test");
    host_.send(record);
  }

  void stop(int signal, double grace_s) {
    probe_.signal(signal);
    for (const double until_s = clock_s() + grace_s; !probe_.status() && clock_s() < until_s;)
      wait_for_news({}, until_s - clock_s());
  }

  [[nodiscard]] Object end_record(const Fate& fate) const {
    const CpuTimes cpu = cpu_times();
    const double own_s = static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
    return {{"type", "end"},
            {"status", name_of(fate.status)},
            {"reason", fate.reason},
            {"phases", phase_times_},
            {"wall_s", clock_s() - start_s_},
            {"own_cpu_s", probe_.cpu_time_s() + own_s - own_cpu_at_start_s_},
            {"cpus", cpu.cpus},
            {"busy_s", cpu.busy_s - cpu_at_start_.busy_s},
            {"stolen_s", cpu.stolen_s - cpu_at_start_.stolen_s}};
  }

  const Job& job_;
  Uplink& host_;
  double start_s_ = clock_s();
  CpuTimes cpu_at_start_ = cpu_times();
  double own_cpu_at_start_s_ = static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
  Process probe_;
  std::string phase_ = "startup";
  std::string last_activity_ = "in start-up";
  double phase_start_s_ = start_s_;
  double phase_limit_s_ = job_.deadlines.startup_s;
  Object phase_times_;
  std::string skipped_;  // the latest test that was
  std::string pending_;
  size_t record_bytes_ = 0;
  std::optional<Fate> done_;  // what the plugin said
};

}  // namespace

Object supervise(const Job& job, const Strings& command, Uplink& host) {
  return Supervisor(job, command, host).watch();
}

}  // namespace hopscope
