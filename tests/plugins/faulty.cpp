// A plugin that reports one figure, misbehaves as told, and then reports another. It is built with
// and without MPI.
#include <hopscope/plugin.hpp>
#ifdef WITH_MPI
#include <hopscope/mpi.hpp>
#endif

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <fstream>

namespace {

using hopscope::Probe;

int rank() {
#ifdef WITH_MPI
  return hopscope::mpi::Comm::world().rank();
#else
  return 0;
#endif
}

bool is_chosen(const Probe& probe) {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return rank() == probe.get<int>("rank") &&
         (probe.get<std::string>("host") == "any" || probe.get<std::string>("host") == name.data());
}

bool told(const Probe& probe, const char* fault) {
  return probe.has_word("fault", fault) && is_chosen(probe);
}

[[noreturn]] void hang() {
  while (true) pause();
}

void spin(const Probe& probe, const char* stage) {
  auto duration_s = probe.get<double>("duration");
  // Slow only the first time, or on one host.
  if (told(probe, "slow_once") && !std::ifstream(probe.get<std::string>("file"))) duration_s *= 10;
  if (told(probe, "slow")) duration_s *= 10;
  const auto samples = probe.sample(hopscope::repeat([duration_s] {
    for (const double until_s = hopscope::now_s() + duration_s; hopscope::now_s() < until_s;) {
    }
  }));
  if (rank() == 0)
    probe.report({.metric = "latency", .at = {{"stage", stage}, {"label", probe.get<std::string>("label")}}},
                 samples);
}

// For a tenth of a second, as a busy machine may.
[[maybe_unused]] void keep_worker_from_running() {
  const pid_t worker = getppid();
  kill(worker, SIGSTOP);
  if (fork() != 0) return;
  usleep(100'000);
  kill(worker, SIGCONT);
  _exit(0);
}

void misbehave(const Probe& probe) {
  if (told(probe, "print") || told(probe, "crash")) std::puts("a word from the plugin");
  if (told(probe, "crash")) std::raise(SIGSEGV);
  if (told(probe, "twice")) spin(probe, "before");
  if (told(probe, "numbered")) probe.report({.metric = "latency", .at = {{"src", 0}, {"dst", 1}}}, {{1e-6}});
  if (told(probe, "no_work")) probe.report({.metric = "latency", .work = 0}, {{1e-6}});
  if (told(probe, "no_iterations"))
    probe.report({.metric = "latency"}, probe.sample({[](uint64_t) { return 1e-6; }}));
  if (told(probe, "narrow")) std::printf("%d\n", probe.get<int>("duration"));
#ifdef WITH_MPI
  if (told(probe, "mpi_error")) MPI_Send(nullptr, 0, MPI_BYTE, 99, 0, MPI_COMM_WORLD);
  const bool has_last_words =
      std::ranges::any_of(std::array{"abort", "kill_worker", "stop_worker"},
                          [&](const char* fault) { return probe.has_word("fault", fault); });
  if (has_last_words) {
    for (int line = 0; line < 200; ++line) std::printf("rank %d keeps chatting, line %d\n", rank(), line);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  if (told(probe, "kill_worker")) keep_worker_from_running();
  if (has_last_words && is_chosen(probe)) std::fputs("error: the fabric is on fire\n", stderr);
  if (told(probe, "abort")) MPI_Abort(MPI_COMM_WORLD, 7);
  if (told(probe, "kill_worker")) kill(getppid(), SIGKILL);  // no launcher can be quicker
  if (told(probe, "stop_worker") && kill(getppid(), SIGTERM) == 0) hang();
#endif
  if (told(probe, "exit")) _exit(0);
  if (told(probe, "throw")) throw std::runtime_error("told to throw");
  if (told(probe, "skip")) throw hopscope::Skip("told to skip");
  if (told(probe, "nan")) probe.report({.metric = "latency"}, {{NAN}});
  if (told(probe, "undeclared_metric")) probe.report({.metric = "joy"}, {{1}});
  if (told(probe, "ignore_term")) std::signal(SIGTERM, SIG_IGN);
  if (told(probe, "daemon") && fork() == 0) {
    setsid();
    hang();
  }
  // A process in a frozen version 1 cgroup does not die, even of SIGKILL.
  if (told(probe, "unkillable")) std::ofstream(probe.get<std::string>("file")) << getpid() << std::endl;
  if (told(probe, "hang") || told(probe, "ignore_term") || told(probe, "unkillable")) hang();
  while (told(probe, "flood")) {
    for (int line = 0; line < 1000; ++line)
      std::fputs("@hs1 00000000 0 0 ={\"type\":\"end\",\"status\":\"ok\"}\n",
                 line % 2 == 0 ? stdout : stderr);
  }
  while (told(probe, "flood_records")) probe.fact("noise", {{"text", std::string(100000, 'x')}});
}

void test(Probe& probe) {
  if (told(probe, "silent")) return;
  spin(probe, "before");
#ifdef WITH_MPI
  MPI_Barrier(MPI_COMM_WORLD);
#endif
  misbehave(probe);
#ifdef WITH_MPI
  MPI_Barrier(MPI_COMM_WORLD);
#endif
  spin(probe, "after");
  if (told(probe, "slow_once")) std::ofstream(probe.get<std::string>("file")) << "done";
  if (!told(probe, "own_finding")) return;
  probe.report({.metric = "temperature"}, {{71, 70, 72}});
  probe.finding({.id = "faulty.hot",
                 .summary = probe.get<std::string>("label"),
                 .causes = {{"fan", "A fan has stopped."}}});
}

hopscope::Plugin declaration() {
  return {.name = NAME,
          .version = "1",
          .description = "Misbehaves on request",
          .tests = {{"spin", "Takes a known time", test}},
          .params = {{"fault", HS_PARAM_TEXT, "none", "What to do", false, nullptr, nullptr,
                      "none,crash,exit,throw,skip,nan,undeclared_metric,hang,ignore_term,daemon,unkillable,"
                      "flood,flood_records,hang_start,hang_stop,slow,slow_once,own_finding,"
                      "print,twice,numbered,no_work,no_iterations,narrow,mpi_error,abort,kill_worker,stop_"
                      "worker,silent"},
                     {"rank", HS_PARAM_INTEGER, "0", "Which rank does it"},
                     {"host", HS_PARAM_TEXT, "any", "Which host does it"},
                     {"duration", HS_PARAM_DURATION, "20us", "Of one operation"},
                     {"label", HS_PARAM_TEXT, "plain", "A coordinate"},
                     {"file", HS_PARAM_TEXT, "none", "For faults that need one"}},
          .metrics = {{"temperature", "degC"}},
          .start =
              [](Probe& probe) {
                if (told(probe, "hang_start")) hang();
              },
          .stop =
              [](Probe& probe) {
                if (told(probe, "hang_stop")) hang();
              }};
}

}  // namespace

#ifdef WITH_MPI
HOPSCOPE_PLUGIN(hopscope::mpi::with_mpi(declaration()))
#else
HOPSCOPE_PLUGIN(declaration())
#endif
