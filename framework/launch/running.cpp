#include "launch/running.hpp"

#include "common/hostlist.hpp"
#include "common/json.hpp"
#include "common/units.hpp"
#include "launch/complaint.hpp"
#include "plan/launcher_environment.hpp"
#include "protocol/address.hpp"
#include "result/names.hpp"

#include <sys/mman.h>

#include <csignal>
#include <system_error>

namespace hopscope {
namespace {

// A worker takes up to 0.75 s to stop its probe and say so. The host steps in only after that.
constexpr double kWorkerGraceS = 1.0;
constexpr double kTermGraceS = 0.8;
// Ranks that fail together, or time out together, each have a reason of their own.
constexpr double kFailTogetherS = 0.1;
constexpr size_t kPlainOutputBytes = 16 << 10;
constexpr size_t kMostOutputBytes = 256 << 10;

Launch within(Launch launch, double deadline_s) {
  double& total_s = launch.job.deadlines.total_s;
  total_s = std::min(total_s, deadline_s - clock_s() - kWorkerGraceS - kTermGraceS - 0.3);
  return launch;
}

// It needs no folder to write in, and cannot be left behind.
Descriptor file_in_memory(const std::string& text) {
  Descriptor file(memfd_create("hosts", MFD_CLOEXEC));
  if (write(file.get(), text.data(), text.size()) != std::ssize(text))
    throw std::system_error(errno, std::generic_category(), "cannot write the launcher's list of hosts");
  return file;
}

// A worker complains when joining takes long, and may then join after all.
std::string without_late_joins(const std::string& output) {
  Strings lines = split(output, "\n");
  std::erase_if(lines, [](const std::string& line) { return contains(line, kCannotJoin); });
  return join(lines, "\n") + "\n";
}

Strings command_for(size_t index, const Launch& launch, const Launcher& launcher, const Descriptor& host_file,
                    const Listener& listener) {
  Strings words = launcher_words(launch, launcher, fmt::format("/proc/{}/fd/{}", getpid(), host_file.get()));
  words.insert(words.end(), {worker_path().string(), "join", std::to_string(index)});
  words.insert(words.end(), listener.addresses().begin(), listener.addresses().end());
  return words;
}

}  // namespace

Running::Running(size_t index, Launch launch, const Launcher& launcher, double deadline_s, Listener& listener,
                 const RecordHandler& on_record)
    : launch_(within(std::move(launch), deadline_s)),
      named_by_slurm_(is_named_by_slurm(launch_, launcher)),
      listener_(listener),
      on_record_(on_record),
      encoded_job_(encode_job(launch_.job)),
      environment_(launcher_environment(launch_, launcher)),
      host_file_(file_in_memory(host_file_for(launch_))),
      process_(command_for(index, launch_, launcher, host_file_, listener),
               {.parent_death_signal = SIGTERM,
                .own_group = true,
                .environment = Object(environment_).set(kKeyVariable, listener.key())}) {
  environment_ = exported_part(environment_);
}

std::string Running::name_of_host(const Introduction& worker) const {
  const std::string& name = named_by_slurm_ ? worker.slurm_name : launch_.names.text(worker.hostname);
  return name.empty() ? short_name(worker.hostname) : name;
}

void Running::welcome(Listener::Connection connection, const Introduction& worker) {
  if (told_to_stop_) return listener_.hang_up(connection);
  workers_[connection].rank = worker.rank;
  speaking_.insert(connection);
  const std::string name = name_of_host(worker);
  listener_.send(connection,
                 encode_briefing({.host_name = name,
                                  .speaks_for_host = hosts_.insert(name).second,
                                  .environment = worker.lacks_environment ? environment_ : Object{}}));
  listener_.send(connection, encoded_job_);
  if (workers_.size() == expected()) report_.output = without_late_joins(report_.output);
  check_placement();
}

// Figures from ranks that are not where they were meant to be would carry the wrong names. A roll call
// only asks who is there.
void Running::check_placement() {
  if (launch_.job.plugin.empty() || workers_.size() < expected()) return;
  if (workers_.size() > expected()) {
    stop(Status::failed, fmt::format("the launcher started more than the {} that it was asked for",
                                     count_of(expected(), "task")));
  } else if (std::ssize(hosts_) != launch_.job.hosts) {
    stop(Status::failed,
         fmt::format("the launcher was asked for {}, and used {}",
                     count_of(static_cast<size_t>(launch_.job.hosts), "host"), hosts_.size()));
  }
}

void Running::take(Listener::Connection connection, std::string message) try {
  if (!speaking_.contains(connection)) return;
  last_message_s_ = clock_s();
  const Value value = parse_json(std::move(message));
  const Object& record = value.object();
  const std::string& type = record.text("type");
  RankReport& sender = workers_.at(connection);
  if (type == "hello") {
    sender.hello = record;
  } else if (type == "output") {
    sender.output.add(record.text("text"));
    sender.last_words.add(record.text("text"));
  } else if (type == "phase") {
    sender.last_words = {};
  } else if (type == "fate" || type == "end") {
    // What workers say once the host has given the launch up is no news.
    if (!kill_at_s_) sender.end = record;
    if (launch_.job.mpi && choice_in<Status>(record, "status") > Status::skipped) note_failure(sender);
  } else {
    on_record_(sender, record);
  }
  if (type != "end") return;
  speaking_.erase(connection);
  ++ends_;
} catch (const InputError&) {
  bad_record_ = true;
}

void Running::note_failure(RankReport& rank) {
  if (rank.failed_as == 0) rank.failed_as = ++failures_;
  if (first_failure_s_) return;
  first_failure_s_ = clock_s();
  report_.early_output = report_.output;
}

void Running::lose(Listener::Connection connection) { speaking_.erase(connection); }

// A launcher says what is wrong first, and may then print its whole manual. But ssh may greet from a
// thousand hosts before that.
void Running::keep_output(const std::string& printed) {
  const size_t kept_bytes = report_.output.size();
  if (kept_bytes < kPlainOutputBytes || (kept_bytes < kMostOutputBytes && complains(printed)))
    report_.output += printed;
}

// Records may still be on their way when the launcher has gone, and all must come if it ended well.
bool Running::has_heard_enough() const {
  const Deadlines& limit = launch_.job.deadlines;
  const double patience_s = launcher_status_ == 0 ? limit.shutdown_s : kWorkerGraceS;
  return speaking_.empty() || interrupted() ||
         clock_s() > std::max(launcher_end_s_, last_message_s_) + patience_s ||
         clock_s() > start_s_ + limit.total_s + kWorkerGraceS + kTermGraceS;
}

bool Running::step() {
  if (!launcher_status_) launcher_end_s_ = clock_s();
  launcher_status_ = process_.status();
  keep_output(process_.messages.read());
  if (kill_at_s_ && clock_s() >= *kill_at_s_) return true;
  if (launcher_status_) return has_heard_enough();
  if (!kill_at_s_) hold_deadlines();
  if (first_failure_s_) wind_up_after_failure();
  return false;
}

void Running::hold_deadlines() {
  const Deadlines& limit = launch_.job.deadlines;
  const double age_s = clock_s() - start_s_;
  if (interrupted()) {
    stop(Status::failed, "interrupted");
  } else if (age_s > limit.total_s + kWorkerGraceS) {
    stop(Status::timeout, "the overall budget ran out");
  } else if (age_s > limit.startup_s && workers_.size() < expected() &&
             (launch_.job.mpi || speaking_.empty())) {
    stop(Status::timeout, fmt::format("{} of {} did not start within {}", expected() - workers_.size(),
                                      count_of(expected(), "worker"), human_time(limit.startup_s)));
  } else if (has_lost_a_connection()) {
    stop(Status::failed, "the launcher could not reach a host");
  } else if (age_s > 2 * limit.startup_s + limit.measuring_s + limit.shutdown_s + kWorkerGraceS) {
    stop(Status::timeout, "a worker did not answer by its deadline");
  } else if (ends_ == expected() && clock_s() > last_message_s_ + limit.shutdown_s) {
    stop(Status::timeout, "the launcher did not exit after its workers had");
  }
}

// The launcher kills all ranks of an MPI job when one exits with an error. So that one waits until the
// others have stopped, and have sent what they still had.
void Running::wind_up_after_failure() {
  const double waited_s = clock_s() - *first_failure_s_;
  if (waited_s > kFailTogetherS) tell_workers_to_stop();
  if ((speaking_.empty() && workers_.size() >= expected()) || waited_s > kFailTogetherS + kWorkerGraceS)
    release_workers();
}

// When ssh fails, Hydra neither collects it nor stops waiting for that host. Only a roll call is
// cut short for that: in a run, the other hosts may still have work to do.
bool Running::has_lost_a_connection() {
  if (!launch_.job.plugin.empty() || trim(report_.output).empty() || clock_s() < next_look_s_) return false;
  next_look_s_ = clock_s() + 0.5;
  const bool seen = process_.has_failed_child();
  return std::exchange(saw_failed_child_, seen) && seen;
}

void Running::tell_workers_to_stop() {
  if (std::exchange(told_to_stop_, true)) return;
  for (const Listener::Connection connection : speaking_) listener_.send(connection, "stop");
}

void Running::release_workers() {
  if (std::exchange(released_, true)) return;
  for (const auto& [connection, worker] : workers_) listener_.hang_up(connection);
}

void Running::stop(Status status, std::string reason) {
  report_.status = status;
  report_.reason = std::move(reason);
  tell_workers_to_stop();
  release_workers();
  process_.signal(SIGTERM);
  kill_at_s_ = clock_s() + kTermGraceS;
}

LaunchReport Running::finish() {
  release_workers();
  process_.signal(SIGKILL);
  if (report_.status == Status::ok && ends_ < expected()) {
    report_.status = workers_.empty() ? Status::failed : Status::crashed;
    report_.reason = fmt::format("{} {} before every worker had reported",
                                 launch_.job.mpi || !launch_.hosts.empty() ? "the launcher" : "the worker",
                                 describe_exit(process_.status().value_or(0)));
  } else if (report_.status == Status::ok && bad_record_) {
    report_.status = Status::failed;
    report_.reason = "the plugin sent a record that cannot be read";
  }
  for (auto& [connection, worker] : workers_) {
    if (!worker.hello.empty()) report_.ranks.push_back(std::move(worker));
  }
  std::ranges::stable_sort(report_.ranks, {}, &RankReport::rank);
  return std::move(report_);
}

}  // namespace hopscope
