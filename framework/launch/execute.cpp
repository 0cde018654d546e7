#include "launch/execute.hpp"

#include "common/json.hpp"
#include "common/process.hpp"
#include "common/units.hpp"
#include "protocol/frame.hpp"

#include <csignal>
#include <list>
#include <utility>

namespace hopscope {
namespace {

// Each is a process and two pipes here, and often an ssh connection.
constexpr size_t kMostAtOnce = 128;
// A worker takes up to 0.75 s to stop its probe and say so. The host steps in only after that.
constexpr double kWorkerGraceS = 1.0;
constexpr double kTermGraceS = 0.8;

class Running {
 public:
  Running(size_t index, Launch launch, const Launcher& launcher, double deadline_s,
          const RecordHandler& on_record)
      : index_(index),
        launch_(within(std::move(launch), deadline_s)),
        on_record_(on_record),
        process_(command_for(launch_, launcher), {.parent_death_signal = SIGTERM, .own_group = true}),
        decoder_({[this](int rank, std::string record) { take(rank, std::move(record)); },
                  [this](std::string_view line) { output_.add(std::string(line) + "\n"); }}) {}

  [[nodiscard]] size_t index() const { return index_; }
  void add_pipes(std::vector<Pipe*>& pipes) {
    pipes.insert(pipes.end(), {&process_.data, &process_.messages});
  }

  // Returns true when the launch is over.
  bool step() {
    const bool ended = process_.status().has_value();
    // What an ended launcher wrote is all in the pipes, which hold 64 KiB each.
    for (int round = 0; round < (ended ? 4 : 1); ++round) {
      decoder_.feed(process_.data.read());
      output_.add(process_.messages.read());
    }
    if (ended) return true;
    if (kill_at_s_) return clock_s() >= *kill_at_s_;
    const Deadlines& limit = launch_.job.deadlines;
    const double age_s = clock_s() - start_s_;
    if (interrupted()) {
      stop(Status::failed, "interrupted");
    } else if (age_s > limit.total_s + kWorkerGraceS) {
      stop(Status::timeout, "the overall budget ran out");
    } else if (age_s > limit.startup_s && std::ssize(report_.ranks) < speakers() &&
               (launch_.job.mpi || ends_ == report_.ranks.size())) {
      stop(Status::timeout,
           fmt::format("{} of {} did not start within {}", speakers() - std::ssize(report_.ranks),
                       count_of(static_cast<size_t>(speakers()), "worker"), human_time(limit.startup_s)));
    } else if (has_lost_a_connection()) {
      stop(Status::failed, "the launcher could not reach a host");
    } else if (age_s > 2 * limit.startup_s + limit.measuring_s + limit.shutdown_s + kWorkerGraceS) {
      stop(Status::timeout, "a worker did not answer by its deadline");
    } else if (std::ssize(report_.ranks) == speakers() && ends_ == report_.ranks.size() &&
               clock_s() > last_end_s_ + limit.shutdown_s) {
      stop(Status::timeout, "the launcher did not exit after its workers had");
    }
    return false;
  }

  LaunchReport finish() {
    process_.signal(SIGKILL);
    if (report_.status == Status::ok && static_cast<int64_t>(ends_) < speakers()) {
      report_.status = report_.ranks.empty() ? Status::failed : Status::crashed;
      report_.reason = fmt::format("{} {} before every worker had reported",
                                   launch_.job.mpi || !launch_.hosts.empty() ? "the launcher" : "the worker",
                                   describe_exit(process_.status().value_or(0)));
    } else if (report_.status == Status::ok && (decoder_.lost_frames() || bad_record_)) {
      report_.status = Status::failed;
      report_.reason = "some records were lost or damaged on their way through the launcher";
    }
    report_.output = output_.text();

    return std::move(report_);
  }

 private:
  static Launch within(Launch launch, double deadline_s) {
    double& total_s = launch.job.deadlines.total_s;
    total_s = std::min(total_s, deadline_s - clock_s() - kWorkerGraceS - kTermGraceS - 0.3);
    return launch;
  }

  // A simulation is one process, whatever its ranks.
  [[nodiscard]] int64_t speakers() const { return launch_.job.network_model.empty() ? launch_.job.ranks : 1; }

  // When ssh fails, Hydra neither collects it nor stops waiting for that host. Only a roll call is
  // cut short for that: in a run, the other hosts may still have work to do.
  bool has_lost_a_connection() {
    if (!launch_.job.plugin.empty() || output_.text().empty() || clock_s() < next_look_s_) return false;
    next_look_s_ = clock_s() + 0.5;
    const bool seen = process_.has_failed_child();
    return std::exchange(saw_failed_child_, seen) && seen;
  }

  void stop(Status status, std::string reason) {
    report_.status = status;
    report_.reason = std::move(reason);
    process_.signal(SIGTERM);
    kill_at_s_ = clock_s() + kTermGraceS;
  }

  void take(int rank, std::string text) try {
    const Value value = parse_json(std::move(text));
    const Object& record = value.object();
    RankReport& sender = report_.ranks[rank];
    if (record.text("type") == "hello") {
      sender.hello = record;
    } else if (record.text("type") == "output") {
      sender.output.add(record.text("text"));
    } else if (record.text("type") == "end") {
      sender.output.add(record.text("output"));
      // What workers say once the host has told them to stop is no news.
      if (!kill_at_s_) sender.end = record;
      ++ends_;
      last_end_s_ = clock_s();
    } else {
      on_record_(sender.hello.object("host").text("name"), record);
    }
  } catch (const InputError&) {
    bad_record_ = true;
  }

  size_t index_;
  Launch launch_;
  const RecordHandler& on_record_;
  double start_s_ = clock_s();
  Process process_;
  FrameDecoder decoder_;
  Tail output_;
  LaunchReport report_;
  size_t ends_ = 0;
  double last_end_s_ = 0;
  bool bad_record_ = false;
  double next_look_s_ = 0;
  bool saw_failed_child_ = false;
  std::optional<double> kill_at_s_;
};

}  // namespace

std::vector<LaunchReport> execute(const std::vector<Launch>& launches, const Launcher& launcher,
                                  double deadline_s, const RecordHandler& on_record) {
  become_supervisor();
  std::vector<LaunchReport> reports(launches.size());
  std::list<Running> running;
  for (size_t next = 0; next < launches.size() || !running.empty();) {
    for (; next < launches.size() && running.size() < kMostAtOnce; ++next)
      running.emplace_back(next, launches[next], launcher, deadline_s, on_record);
    std::vector<Pipe*> pipes;
    for (Running& one : running) one.add_pipes(pipes);
    wait_for_news(pipes, 0.1);
    running.remove_if([&](Running& one) {
      if (!one.step()) return false;
      reports[one.index()] = one.finish();
      return true;
    });
  }
  kill_descendants();
  return reports;
}

}  // namespace hopscope
