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

// So that one read empties a pipe. By default it holds 16 pages, which is 1 MiB on many Arm servers.
constexpr int kPipeBytes = 1 << 16;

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

std::vector<char*> pointers_to(Strings& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// The kernel signals a pipe's owner before the write returns; see F_SETSIG in fcntl(2).
void stop_on_each_write_to(int read_end) {
  fcntl(read_end, F_SETOWN, getpid());
  fcntl(read_end, F_SETSIG, SIGSTOP);
  fcntl(read_end, F_SETFL, O_NONBLOCK | O_ASYNC);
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
  read_end_ = Descriptor(ends[0]);
  write_end_ = Descriptor(ends[1]);
  fcntl(read_end_.get(), F_SETFL, O_NONBLOCK);
  fcntl(read_end_.get(), F_SETPIPE_SZ, kPipeBytes);
}

std::string Pipe::read() {
  if (!read_end_) return {};
  static std::array<char, kPipeBytes> block;
  const ssize_t count = ::read(read_end_.get(), block.data(), block.size());
  if (count == 0) read_end_ = {};
  return {block.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))};
}

void wait_for_news(const std::vector<int>& descriptors, double timeout_s) {
  std::vector<pollfd> watched;
  watched.reserve(descriptors.size());
  for (const int descriptor : descriptors) watched.push_back({descriptor, POLLIN, 0});
  const auto nanoseconds = static_cast<int64_t>(std::clamp(timeout_s, 0.0, 60.0) * 1e9);
  const timespec timeout{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  const sigset_t none = no_signals();
  ppoll(watched.data(), watched.size(), &timeout, &none);
}

Process::Process(Strings command, const Options& options) {
  if (options.with_data) command.push_back(std::to_string(data.write_end_.get()));
  const std::vector<char*> arguments = pointers_to(command);
  Strings variables;
  for (const Member& variable : options.environment.value_or(Object{}))
    variables.push_back(variable.name + "=" + variable.value.str());
  const std::vector<char*> environment = pointers_to(variables);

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
    dup2(messages.write_end_.get(), STDOUT_FILENO);
    dup2(messages.write_end_.get(), STDERR_FILENO);
    if (options.with_data) fcntl(data.write_end_.get(), F_SETFD, 0);
    if (options.held_on_output) stop_on_each_write_to(messages.read_end_.get());
    execvpe(arguments[0], arguments.data(), options.environment ? environment.data() : environ);
    fmt::print(stderr, "cannot start {}: {}\n", command[0], std::strerror(errno));
    _exit(127);
  }
  for (Pipe* pipe : {&data, &messages}) pipe->write_end_ = {};
}

bool Process::is_held() const {
  siginfo_t change{};
  return !status_ && waitid(P_PID, static_cast<id_t>(pid_), &change, WSTOPPED | WNOHANG) == 0 &&
         change.si_pid == pid_;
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

Captured capture(Strings command, const Process::Options& options, double timeout_s) {
  constexpr size_t kMostMessageBytes = size_t{1} << 20;
  become_supervisor();
  Process process(std::move(command), options);
  Captured captured;
  for (const double until_s = clock_s() + timeout_s;
       !captured.status && clock_s() < until_s && !interrupted();) {
    wait_for_news({process.data.descriptor(), process.messages.descriptor()}, until_s - clock_s());
    captured.status = process.status();
    captured.data += process.data.read();
    const std::string printed = process.messages.read();
    if (captured.messages.size() < kMostMessageBytes) captured.messages += printed;
  }
  kill_descendants();
  return captured;
}

std::string describe_exit(int wait_status) {
  if (WIFEXITED(wait_status)) return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  return fmt::format("was killed by signal {} ({})", WTERMSIG(wait_status), strsignal(WTERMSIG(wait_status)));
}

std::string_view Tail::end_of(std::string_view text) {
  constexpr size_t kKeptBytes = 2000;
  return text.substr(text.size() - std::min(text.size(), kKeptBytes));
}

void Tail::add(std::string_view text) { text_ = std::string(end_of(text_.append(end_of(text)))); }

}  // namespace hopscope
