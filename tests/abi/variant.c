/* A plugin whose table is that of another version of the interface. The build sets NAME, and MAJOR,
 * TABLE_BYTES or NEEDS_LIBRARY. With none of those it is a later minor version: each struct is longer. */
#include <hopscope/abi.h>

#ifndef MAJOR
#define MAJOR HS_ABI_MAJOR
#endif
#ifndef TABLE_BYTES
#define TABLE_BYTES sizeof(struct longer_plugin)
#endif

struct longer_test {
  hs_test known;
  double later[3];
};
struct longer_point {
  hs_point known;
  double later[3];
};
struct longer_plugin {
  hs_plugin known;
  double later[3];
};

double helper_figure(void);

static int run(const hs_host* host, const char* test) {
#ifdef NEEDS_LIBRARY
  const double value = helper_figure();
#else
  const double value = test[0] == 'f' ? 1.0 : 2.0;
#endif
  const struct longer_point point = {{.size = sizeof point, .metric = "latency", .work = 1}, {-1, -1, -1}};
  const hs_samples samples = {.size = sizeof samples, .values = &value, .count = 1};
  (void)test;
  host->report(host, &point.known, &samples);
  return host->extension(host, "from.the.future") == NULL ? HS_OK : HS_FAILED;
}

const hs_plugin* hopscope_plugin(void) {
  static const struct longer_test tests[] = {
      {{.size = sizeof tests[0], .name = "first", .help = "One"}, {-1, -1, -1}},
      {{.size = sizeof tests[0], .name = "second", .help = "Two"}, {-1, -1, -1}}};
  static const struct longer_plugin plugin = {{.size = TABLE_BYTES,
                                               .abi_major = MAJOR,
                                               .abi_minor = 7,
                                               .name = NAME,
                                               .version = "1",
                                               .description = "A variant",
                                               .tests = &tests[0].known,
                                               .test_count = 2,
                                               .run = run},
                                              {-1, -1, -1}};
  return &plugin.known;
}
