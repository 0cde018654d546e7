#include "worker/supervisor.hpp"

#include "common/files.hpp"
#include "common/json.hpp"
#include "common/process.hpp"
#include "common/units.hpp"
#include "protocol/frame.hpp"
#include "protocol/job.hpp"
#include "protocol/node_type.hpp"
#include "result/names.hpp"
#include "worker/machine.hpp"
#include "worker/simulation.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace hopscope {
namespace {

constexpr size_t kMostRecordBytes = size_t{64} << 20;
constexpr size_t kPromptOutputBytes = 4096;
constexpr double kTermGraceS = 0.2;
constexpr double kKillGraceS = 0.3;

int rank_from_launcher() {
  // Under mpiexec inside an allocation, SLURM_PROCID is the proxy's and not this process's.
  for (const char* name : {"PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID", "PALS_RANKID"}) {
    if (const char* value = std::getenv(name)) return static_cast<int>(to_number(value).value_or(0));
  }
  return 0;
}

class Output {
 public:
  explicit Output(int rank) : encoder_(rank) {}
  void send(std::string_view record) {
    for (const std::string& frame : encoder_.encode(record)) {
      if (write(STDOUT_FILENO, frame.data(), frame.size()) < 0)
        std::raise(SIGTERM);  // nobody listens any more
    }
  }

 private:
  FrameEncoder encoder_;
};

class Supervisor {
 public:
  Supervisor(const Job& job, const Strings& command, Output& output)
      : job_(job),
        output_(output),
        probe_(command, {.parent_death_signal = SIGKILL, .data_on_stdout = false}) {}

  // Returns the end record.
  Object watch() {
    while (!probe_.status() && !fate_) {
      const double deadline_s = std::min(phase_start_s_ + phase_limit_s_, start_s_ + job_.deadlines.total_s);
      wait_for_news({&probe_.data, &probe_.messages}, deadline_s - clock_s());
      relay();
      if (interrupted()) fate_ = {Status::failed, "stopped from outside " + last_activity_};
      if (clock_s() >= phase_start_s_ + phase_limit_s_)
        fate_ = {Status::timeout,
                 fmt::format("still {} after {}", last_activity_, human_time(phase_limit_s_))};
      if (clock_s() >= start_s_ + job_.deadlines.total_s)
        fate_ = {Status::timeout, "the overall budget ran out " + last_activity_};
    }
    stop(SIGTERM, kTermGraceS);
    stop(SIGKILL, kKillGraceS);
    if (probe_.status()) kill_descendants();
    for (int rest = 0; rest < 4; ++rest) relay();  // a pipe holds 64 KiB
    enter("ended", 0);
    if (!fate_)
      fate_ = done_ ? *done_
                    : Fate{Status::crashed,
                           fmt::format("the plugin {} {}", describe_exit(*probe_.status()), last_activity_)};
    if (job_.mpi && fate_->status == Status::timeout && !skipped_.empty())
      fate_->reason += fmt::format("; it skipped test {}, which all ranks or none must do", skipped_);
    if (!probe_.status()) fate_->reason += "; its process cannot be killed";
    return end_record();
  }

 private:
  struct Fate {
    Status status;
    std::string reason;
  };

  void enter(const std::string& phase, double limit_s) {
    if (phase == phase_) return;
    phase_times_.set(phase_ + "_s", clock_s() - phase_start_s_);
    phase_ = phase;
    phase_start_s_ = clock_s();
    phase_limit_s_ = limit_s;
  }

  // The first lines go out at once, since MPI_Abort has the launcher kill this process too.
  void relay_output(const std::string& text) {
    if (text.empty()) return;
    if ((output_bytes_ += text.size()) > kPromptOutputBytes) return messages_.add(text);
    output_.send(to_json(Object{{"type", "output"}, {"text", text}}));
  }

  void relay() {
    relay_output(probe_.messages.read());
    const std::string arrived = probe_.data.read();
    if ((record_bytes_ += arrived.size()) > kMostRecordBytes) {
      fate_ = {Status::failed,
               fmt::format("the plugin sent more than {} of records", human_bytes(kMostRecordBytes))};
      return;
    }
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
      return;
    }
    if (record.starts_with(R"({"type":"fact","fact":{"kind":"skipped_test")"))
      skipped_ = parse_json(record).object().object("fact").text("test");
    output_.send(record);
  }

  void stop(int signal, double grace_s) {
    probe_.signal(signal);
    for (const double until_s = clock_s() + grace_s; !probe_.status() && clock_s() < until_s;)
      wait_for_news({}, until_s - clock_s());
  }

  [[nodiscard]] Object end_record() const {
    const CpuTimes cpu = cpu_times();
    const double own_s = static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
    return {{"type", "end"},
            {"status", name_of(fate_->status)},
            {"reason", fate_->reason},
            {"output", messages_.text()},
            {"phases", phase_times_},
            {"wall_s", clock_s() - start_s_},
            {"own_cpu_s", probe_.cpu_time_s() + own_s - own_cpu_at_start_s_},
            {"cpus", cpu.cpus},
            {"busy_s", cpu.busy_s - cpu_at_start_.busy_s},
            {"stolen_s", cpu.stolen_s - cpu_at_start_.stolen_s}};
  }

  const Job& job_;
  Output& output_;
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
  size_t output_bytes_ = 0;
  Tail messages_;
  std::optional<Fate> done_;  // what the plugin said
  std::optional<Fate> fate_;
};

Object end_without_probe(Status status, const std::string& reason) {
  return {{"type", "end"}, {"status", name_of(status)}, {"reason", reason}};
}

}  // namespace

int supervise(const std::string& encoded_job) {
  become_supervisor();
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  const Job job = decode_job(encoded_job);
  const int rank = job.launched ? rank_from_launcher() : 0;
  Output output(rank);

  Object host = identify_host(job.named_by_slurm, job.names);
  const NodeType node = node_type_of(host, job.node_types);
  host = node.label(host);
  const bool speaks_for_host = rank % ((job.ranks + job.hosts - 1) / job.hosts) == 0;
  if (speaks_for_host) host.merge(describe_host());

  // The probe is a new program, so that malloc and the dynamic loader see these too.
  const Object env = Object(node.type.object("env")).merge(job.env);
  for (const Member& variable : env) setenv(variable.name.c_str(), variable.value.str().c_str(), 1);
  setenv("HOPSCOPE_HOST", host.text("name").c_str(), 1);
  setenv("HOPSCOPE_RANKS", std::to_string(job.ranks).c_str(), 1);
  setenv("HOPSCOPE_HOSTS", std::to_string(job.hosts).c_str(), 1);
  output.send(to_json(Object{{"type", "hello"}, {"host", host}, {"environment", tuning_variables(env)}}));

  Object end;
  if (job.plugin.empty()) {
    end = end_without_probe(Status::ok, "");
  } else if (!node.problem.empty()) {
    end = end_without_probe(Status::failed, node.problem);
  } else if (!node.enables(job.plugin)) {
    end = end_without_probe(Status::skipped, node.refusal(job.plugin)).set("disabled", true);
  } else if (job.library.empty()) {
    end = end_without_probe(Status::skipped,
                            fmt::format("this install did not build {}, which needs {}", job.plugin,
                                        job.plugin.starts_with("cuda") ? "CUDA" : "MPI"));
  } else if (!job.network_model.empty()) {
    const Simulation simulation(job);
    end = Supervisor(job, simulation.command(), output).watch();
  } else {
    end = Supervisor(job, {executable_path().string(), "probe", encoded_job}, output).watch();
  }
  if (job.repeated && speaks_for_host && end.text("status") == "ok")
    end.set("core_distance_s", core_distance_s());
  output.send(to_json(end));

  // A launcher ends all ranks when one fails. MPI needs that, since the others would wait for ever;
  // independent hosts must be left to finish.
  if (!job.mpi || choice_in<Status>(end, "status") <= Status::skipped) return 0;
  usleep(100'000);  // lets the other ranks' last records, and this one's, through
  return 1;
}

}  // namespace hopscope
