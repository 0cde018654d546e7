/* A complete probe in plain C: what does it cost to enter the kernel? */
#define _POSIX_C_SOURCE 200809L
#include <hopscope/abi.h>

#include <time.h>
#include <unistd.h>

static double now_s(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double time_calls(void* user, uint64_t iterations) {
  const double start_s = now_s();
  (void)user;
  for (uint64_t i = 0; i < iterations; ++i) getppid();
  return now_s() - start_s;
}

static int run(const hs_host* host, const char* test) {
  const hs_loop loop = {.size = sizeof loop, .time = time_calls};
  const hs_point point = {.size = sizeof point, .metric = "latency", .work = 1};
  hs_samples samples = {.size = sizeof samples};
  (void)test;
  if (!host->sample(host, &loop, &samples)) return HS_FAILED;
  host->report(host, &point, &samples);
  return HS_OK;
}

const hs_plugin* hopscope_plugin(void) {
  static const hs_test tests[] = {
      {.size = sizeof(hs_test), .name = "getppid", .help = "A system call that does no work"}};
  static const hs_plugin plugin = {.size = sizeof plugin,
                                   .abi_major = HS_ABI_MAJOR,
                                   .abi_minor = HS_ABI_MINOR,
                                   .name = "syscall",
                                   .version = "1.0",
                                   .description = "Cost of a system call",
                                   .tests = tests,
                                   .test_count = 1,
                                   .run = run};
  return &plugin;
}
