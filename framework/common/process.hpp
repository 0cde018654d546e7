// Child processes that cannot outlive their parent, for the host and the worker alike.
#pragma once

#include "common/text.hpp"

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hopscope {

double clock_s();

// Makes this process adopt its orphaned descendants, and holds back SIGINT, SIGTERM and SIGHUP so
// that they only set interrupted(). Call it before starting a Process.
void become_supervisor();
bool interrupted();
// Kills whatever this process has adopted or still has as children. It gives up after a moment on
// any that the kernel will not release.
void kill_descendants();

class Pipe {
 public:
  Pipe();
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe();

  // What has arrived, up to 64 KiB, without waiting.
  std::string read();
  [[nodiscard]] bool open() const { return read_end_ >= 0; }

 private:
  friend class Process;
  friend void wait_for_news(const std::vector<Pipe*>& pipes, double timeout_s);
  int read_end_ = -1;
  int write_end_ = -1;
};

// Returns when a pipe has data, a child has ended, a signal has come or the time is up.
void wait_for_news(const std::vector<Pipe*>& pipes, double timeout_s);

class Process {
 public:
  struct Options {
    int parent_death_signal;
    bool own_group = false;  // keeps the terminal's Ctrl-C away from it
    bool data_on_stdout =
        true;  // else its stdout joins `messages`, and the data pipe's number is its last argument
  };

  // No shell is involved. A program that cannot be started ends with status 127 and a message.
  Process(Strings command, const Options& options);

  Pipe data;
  Pipe messages;

  void signal(int number) const;
  // The wait status, once it has ended.
  std::optional<int> status();
  [[nodiscard]] double cpu_time_s() const { return cpu_time_s_; }

  // Whether a child of its own has ended with an error that it has not collected.
  [[nodiscard]] bool has_failed_child() const;

 private:
  pid_t pid_;
  std::optional<int> status_;
  double cpu_time_s_ = 0;
};

// "was killed by SIGSEGV (Segmentation fault)", "exited with status 3"
std::string describe_exit(int wait_status);

// Keeps the end of a stream, however much is written to it.
class Tail {
 public:
  void add(std::string_view text);
  [[nodiscard]] std::string text() const { return std::string(trim(text_)); }

 private:
  std::string text_;
};

}  // namespace hopscope
