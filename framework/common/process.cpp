#include "common/process.hpp"

#include "common/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <system_error>
#include <utility>

namespace hopscope {
namespace {

volatile std::sig_atomic_t stop_requested = 0;
constexpr std::array kHeldSignals{SIGINT, SIGTERM, SIGHUP, SIGCHLD};

void note_signal(int number) {
  if (number != SIGCHLD) stop_requested = 1;
}

sigset_t no_signals() {
  sigset_t none;
  sigemptyset(&none);
  return none;
}

struct Child {
  pid_t pid;
  bool failed;  // it has ended, badly, and has not been collected
};

std::vector<Child> children_of(pid_t parent) {
  std::vector<Child> out;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const auto pid = to_number(entry.path().filename().string());
    if (!pid) continue;
    // "pid (name) state ppid ...", where the name may hold anything. proc(5) has exit_code as field 52.
    const std::string stat = read_system_file(entry.path() / "stat");
    const Strings fields = split(std::string_view(stat).substr(stat.rfind(')') + 1));
    if (fields.size() > 1 && fields[1] == std::to_string(parent))
      out.push_back({static_cast<pid_t>(*pid), fields[0] == "Z" && fields.size() > 49 && fields[49] != "0"});
  }
  return out;
}

}  // namespace

double clock_s() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void become_supervisor() {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  sigset_t held = no_signals();
  for (const int number : kHeldSignals) {
    // nohup asks for a hang-up to be ignored.
    if (std::signal(number, note_signal) == SIG_IGN && number == SIGHUP) std::signal(number, SIG_IGN);
    sigaddset(&held, number);
  }
  sigprocmask(SIG_BLOCK, &held, nullptr);
}

bool interrupted() {
  // Only a look: taking the signals here could swallow the SIGCHLD that the next wait is for.
  sigset_t pending = no_signals();
  sigpending(&pending);
  return stop_requested != 0 || sigismember(&pending, SIGINT) == 1 || sigismember(&pending, SIGTERM) == 1;
}

void kill_descendants() {
  const double give_up_s = clock_s() + 0.25;
  // Each death hands that process's children to this one, so it takes a round for each generation.
  for (pid_t ended = 0; (ended = waitpid(-1, nullptr, WNOHANG)) >= 0 && clock_s() < give_up_s;) {
    if (ended > 0) continue;
    for (const Child& child : children_of(getpid())) kill(child.pid, SIGKILL);
    wait_for_news({}, 0.01);
  }
}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  read_end_ = ends[0];
  write_end_ = ends[1];
  fcntl(read_end_, F_SETFL, O_NONBLOCK);
}

Pipe::~Pipe() {
  if (read_end_ >= 0) close(read_end_);
  if (write_end_ >= 0) close(write_end_);
}

std::string Pipe::read() {
  if (!open()) return {};
  static std::array<char, 1 << 16> block;
  const ssize_t count = ::read(read_end_, block.data(), block.size());
  if (count == 0) close(std::exchange(read_end_, -1));
  return {block.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))};
}

void wait_for_news(const std::vector<Pipe*>& pipes, double timeout_s) {
  std::vector<pollfd> watched;
  watched.reserve(pipes.size());
  for (const Pipe* pipe : pipes) watched.push_back({pipe->read_end_, POLLIN, 0});
  const auto nanoseconds = static_cast<int64_t>(std::clamp(timeout_s, 0.0, 60.0) * 1e9);
  const timespec timeout{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  const sigset_t none = no_signals();
  ppoll(watched.data(), watched.size(), &timeout, &none);
}

Process::Process(Strings command, const Options& options) {
  if (!options.data_on_stdout) command.push_back(std::to_string(data.write_end_));
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (pid_ == 0) {
    for (const int number : kHeldSignals) std::signal(number, SIG_DFL);
    const sigset_t none = no_signals();
    sigprocmask(SIG_SETMASK, &none, nullptr);
    prctl(PR_SET_PDEATHSIG, options.parent_death_signal);
    if (getppid() != parent) _exit(1);
    if (options.own_group) setpgid(0, 0);
    dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(options.data_on_stdout ? data.write_end_ : messages.write_end_, STDOUT_FILENO);
    dup2(messages.write_end_, STDERR_FILENO);
    if (!options.data_on_stdout) fcntl(data.write_end_, F_SETFD, 0);
    execvp(arguments[0], arguments.data());
    fmt::print(stderr, "cannot start {}: {}\n", command[0], std::strerror(errno));

    _exit(127);
  }
  for (Pipe* pipe : {&data, &messages}) close(std::exchange(pipe->write_end_, -1));
}

void Process::signal(int number) const {
  if (!status_) kill(pid_, number);
}

bool Process::has_failed_child() const { return std::ranges::any_of(children_of(pid_), &Child::failed); }

std::optional<int> Process::status() {
  int wait_status = 0;
  rusage usage{};
  if (!status_ && wait4(pid_, &wait_status, WNOHANG, &usage) == pid_) {
    status_ = wait_status;
    for (const timeval& time : {usage.ru_utime, usage.ru_stime}) {
      cpu_time_s_ += static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
    }
  }
  return status_;
}

std::string describe_exit(int wait_status) {
  if (WIFEXITED(wait_status)) return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  return fmt::format("was killed by signal {} ({})", WTERMSIG(wait_status), strsignal(WTERMSIG(wait_status)));
}

void Tail::add(std::string_view text) {
  constexpr size_t kKeptBytes = 2000;
  text_ += text.substr(text.size() - std::min(text.size(), kKeptBytes));
  text_.erase(0, text_.size() - std::min(text_.size(), kKeptBytes));
}

}  // namespace hopscope
