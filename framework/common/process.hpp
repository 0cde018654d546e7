// Child processes that cannot outlive their parent, for the host and the worker alike.
#pragma once

#include "common/descriptor.hpp"
#include "common/value.hpp"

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

  // All that has arrived, without waiting.
  std::string read();
  [[nodiscard]] int descriptor() const { return read_end_.get(); }

 private:
  friend class Process;
  Descriptor read_end_;
  Descriptor write_end_;
};

// Returns when a descriptor has data, a child has ended or stopped, a signal has come or the time is up.
void wait_for_news(const std::vector<int>& descriptors, double timeout_s);

class Process {
 public:
  struct Options {
    int parent_death_signal;
    bool own_group = false;  // keeps the terminal's Ctrl-C away from it
    bool with_data = false;  // it gets the number of the `data` pipe as its last argument
    // It stops whenever it has printed something, until it gets SIGCONT: see is_held().
    bool held_on_output = false;
    std::optional<Object> environment = {};  // in place of this process's
  };

  // No shell is involved. A program that cannot be started ends with status 127 and a message.
  Process(Strings command, const Options& options);

  Pipe data;
  Pipe messages;  // its standard output and standard error

  void signal(int number) const;
  // The wait status, once it has ended.
  std::optional<int> status();
  // Whether it has stopped since this was last asked.
  [[nodiscard]] bool is_held() const;
  [[nodiscard]] double cpu_time_s() const { return cpu_time_s_; }

  // Whether a child of its own has ended with an error that it has not collected.
  [[nodiscard]] bool has_failed_child() const;

 private:
  pid_t pid_;
  std::optional<int> status_;
  double cpu_time_s_ = 0;
};

struct Captured {
  std::string data;
  std::string messages;
  std::optional<int> status;  // none if it did not end in time
};
// Runs a program to its end, and kills whatever it leaves.
Captured capture(Strings command, const Process::Options& options, double timeout_s);

// "was killed by SIGSEGV (Segmentation fault)", "exited with status 3"
std::string describe_exit(int wait_status);

// Keeps the end of a stream, however much is written to it.
class Tail {
 public:
  // As much of a text as is kept.
  static std::string_view end_of(std::string_view text);
  void add(std::string_view text);
  [[nodiscard]] std::string text() const { return std::string(trim(text_)); }

 private:
  std::string text_;
};

}  // namespace hopscope
