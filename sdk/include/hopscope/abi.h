/* The interface between hopscope and its plugins. Plain C99.
 *
 * A plugin is a shared library that exports one symbol, hopscope_plugin().
 *
 * Growth. Every struct that starts with `size` may gain fields at its end. Whoever fills one sets
 * `size` to its own sizeof; the reader takes missing fields as zero and ignores extra ones. In an
 * array of such structs the stride is the first element's `size`. Structs without `size` never
 * change. Larger additions are tables that `extension` returns by name. A plugin and a host work
 * together when their major versions are equal.
 *
 * Lifetimes. Everything reachable from hs_plugin lives until the process ends. Any other pointer
 * is borrowed for the call that receives it, unless its comment says more. Text is UTF-8 and
 * NUL-terminated.
 *
 * Threads. The host calls the plugin on the main thread, and only that thread may call the host.
 * No exception or longjmp may cross a call.
 */
#ifndef HOPSCOPE_ABI_H
#define HOPSCOPE_ABI_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HS_ABI_MAJOR 1
#define HS_ABI_MINOR 0

/* ---- Values ---- */

enum { HS_VALUE_INTEGER = 0, HS_VALUE_REAL = 1, HS_VALUE_BOOL = 2, HS_VALUE_TEXT = 3 };

typedef struct hs_value {
  uint32_t type;   /* HS_VALUE_*: says which member below holds the value */
  int64_t integer; /* also a bool, as 0 or 1 */
  double real;
  const char* text;
} hs_value;

typedef struct hs_field {
  const char* name;
  hs_value value;
} hs_field;

typedef struct hs_fields {
  const hs_field* data;
  size_t count;
} hs_fields;

/* ---- What a plugin declares ---- */

enum {
  HS_PARAM_INTEGER = 0,
  HS_PARAM_REAL = 1,
  HS_PARAM_BOOL = 2,
  HS_PARAM_TEXT = 3,
  HS_PARAM_SIZE = 4,    /* written "4MiB", delivered as an integer count of bytes */
  HS_PARAM_DURATION = 5 /* written "20ms", delivered as real seconds */
};

/* The host checks a run description against these before anything runs. Values are spelt as in a
 * run description, without quotes; several are separated by commas. */
typedef struct hs_param {
  uint32_t size;
  uint32_t type; /* HS_PARAM_* */
  const char* name;
  const char* help;
  const char* default_value;
  const char* min; /* NULL: no bound */
  const char* max; /* NULL: no bound */
  /* For text, the only values allowed. For numbers, words allowed besides, such as "auto", which
   * are delivered as text. NULL: none. */
  const char* choices;
  uint32_t is_list; /* one or more values; integers and sizes also take doubling ranges, "1..64" */
} hs_param;

typedef struct hs_test {
  uint32_t size;
  uint32_t on_request; /* nonzero: runs only when the `tests` parameter names it */
  const char* name;
  const char* help;
} hs_test;

/* A metric besides the built-in "latency" (s), "bandwidth" (B/s) and "rate" (1/s). */
typedef struct hs_metric {
  uint32_t size;
  uint32_t higher_is_better;
  const char* name;
  const char* unit;
  uint32_t per_second; /* nonzero: the value is work / sample; zero: sample / work */
} hs_metric;

/* ---- Measuring ---- */

/* A timed loop. With several ranks, all of them sample the same loop together. */
typedef struct hs_loop {
  uint32_t size;
  void* user;
  /* Runs the operation `iterations` times and returns the seconds that took, by the plugin's own
   * clock. A negative result abandons the point. */
  double (*time)(void* user, uint64_t iterations);
  /* Replaces each value with its maximum over the ranks, on every rank. This is how all ranks
   * reach one decision: a sample is the slowest rank's time. NULL for a lone process. */
  void (*max_over_ranks)(void* user, double* values, size_t count);
  /* Seconds since any fixed moment, for the point's time budget. NULL: the host's clock. */
  double (*now)(void* user);
  double min_sample_s;     /* iterations are batched until a sample takes this long; 0: default */
  uint64_t max_iterations; /* the largest batch; 0: no limit */
} hs_loop;

enum {
  HS_STOP_NONE = 0,      /* the plugin chose the number of samples itself */
  HS_STOP_PRECISION = 1, /* the median's 95% interval is within `precision` */
  HS_STOP_BUDGET = 2     /* the point's time ran out first */
};

typedef struct hs_samples {
  uint32_t size;
  uint32_t stop;        /* HS_STOP_* */
  const double* values; /* seconds per iteration; from sample(), valid until its next call */
  size_t count;
  uint64_t iterations; /* in each sample */
  double median;       /* set by sample(), ignored by report() */
} hs_samples;

/* What was timed. Diagnosis keys on this and on coordinates, never on a plugin's name. */
enum {
  HS_OPERATION_OTHER = 0,
  HS_OPERATION_MESSAGE = 1,       /* send and receive between two ranks */
  HS_OPERATION_COLLECTIVE = 2,    /* an operation of all ranks */
  HS_OPERATION_MEMORY_COPY = 3,   /* cores copy host memory */
  HS_OPERATION_MEMORY_ACCESS = 4, /* cores read or write host memory in any other way */
  HS_OPERATION_GPU_COPY = 5,      /* a copy to, from or between GPUs */
  HS_OPERATION_GPU_ACCESS = 6     /* a GPU thread's dependent loads */
};

/* How bytes are counted. With neither flag: the payload once, in one direction. */
enum { HS_COUNT_READ_PLUS_WRITTEN = 1, HS_COUNT_BOTH_DIRECTIONS = 2 };

/* Whose time a figure of several ranks is. */
enum { HS_RANKS_NONE = 0, HS_RANKS_SLOWEST = 1, HS_RANKS_MEAN = 2, HS_RANKS_ROOT = 3 };

typedef struct hs_point {
  uint32_t size;
  uint32_t operation; /* HS_OPERATION_* */
  const char* metric;
  /* What one iteration does: bytes for "bandwidth", operations for "latency" and "rate". A round
   * trip is 2 operations. */
  double work;
  hs_fields at;      /* coordinates: what tells this point from the test's others */
  hs_fields details; /* observed along with the figure, such as page faults */
  uint32_t counting; /* HS_COUNT_* flags */
  uint32_t ranks;    /* HS_RANKS_* */
} hs_point;

enum { HS_SEVERITY_INFO = 0, HS_SEVERITY_WARNING = 1, HS_SEVERITY_CRITICAL = 2 };
enum { HS_CONFIDENCE_POSSIBLE = 0, HS_CONFIDENCE_LIKELY = 1, HS_CONFIDENCE_CONFIRMED = 2 };

typedef struct hs_cause {
  uint32_t size;
  const char* id;
  const char* text;
  const char* check; /* a command or step that tests this cause; may be NULL */
  const char* fix;   /* may be NULL */
} hs_cause;

typedef struct hs_finding {
  uint32_t size;
  uint32_t severity;   /* HS_SEVERITY_* */
  uint32_t confidence; /* HS_CONFIDENCE_* */
  const char* id;      /* prefix it with the plugin's name: "acme.fan_stopped" */
  const char* summary;
  hs_fields at;
  const hs_cause* causes; /* most likely first */
  size_t cause_count;
} hs_finding;

/* ---- The two tables ---- */

typedef struct hs_host hs_host;
struct hs_host {
  uint32_t size;
  uint16_t abi_major;
  uint16_t abi_minor;
  void* state;     /* the host's own */
  uint32_t verify; /* nonzero, the default: check the data that was moved */

  /* Points *values at a declared parameter's values, which live until stop() returns, and gives
   * their count. 0 means that the plugin declares no such parameter. */
  size_t (*param)(const hs_host* host, const char* name, const hs_value** values);
  /* Warms the loop up, batches it and samples it until the stopping rule is met. The caller sets
   * out->size. Returns 0 if the loop abandoned the point, on any rank; otherwise 1. */
  int (*sample)(const hs_host* host, const hs_loop* loop, hs_samples* out);
  /* Publishes one figure of the current test; one rank calls it. The samples may come from
   * sample() or be the plugin's own. Once this returns, the figure survives a crash. */
  void (*report)(const hs_host* host, const hs_point* point, const hs_samples* samples);
  /* Records something known about the machine or the run. docs/results.md lists the kinds that
   * diagnosis reads; any other kind is stored as it is. */
  void (*fact)(const hs_host* host, const char* kind, hs_fields fields);
  void (*finding)(const hs_host* host, const hs_finding* finding);
  /* Says why the current call is about to return HS_SKIPPED or HS_FAILED. */
  void (*reason)(const hs_host* host, const char* text);
  /* Bytes that all processes of this job on this node can still touch without being killed. */
  uint64_t (*memory_available)(const hs_host* host);
  /* A named table, or NULL. Version 1.0 defines none. */
  const void* (*extension)(const hs_host* host, const char* name);
};

enum {
  HS_OK = 0,
  /* From start(): the plugin cannot run here. From run(): this test cannot. With MPI, every rank
   * must say so. */
  HS_SKIPPED = 1,
  /* Ends the run. stop() is not called, since other ranks may be waiting in a collective. */
  HS_FAILED = 2
};

enum {
  /* Its ranks form one MPI job across all hosts; it calls MPI_Init and MPI_Finalize itself. The
   * variables HOPSCOPE_RANKS and HOPSCOPE_HOSTS hold the counts that were launched. A plugin
   * without this flag runs as one process on each host. For any plugin, HOPSCOPE_HOST holds the
   * name that results know this host by. */
  HS_PLUGIN_MPI = 1,
  HS_PLUGIN_PER_NODE = 2, /* with HS_PLUGIN_MPI: each host gets an MPI job of its own */
  HS_PLUGIN_SIMULATED = 4 /* its figures come from a model, and are labelled so */
};

typedef struct hs_plugin {
  uint32_t size;
  uint16_t abi_major;
  uint16_t abi_minor;
  uint32_t flags;     /* HS_PLUGIN_* */
  uint32_t min_ranks; /* for MPI plugins: the least, and the default; 0 means 2 */
  const char* name;
  const char* version;
  const char* description;
  const hs_test* tests;
  size_t test_count;
  const hs_param* params;
  size_t param_count;
  const hs_metric* metrics;
  size_t metric_count;

  /* NULL if the plugin can run on this node, else the reason. Called without a launcher, so it
   * must not start MPI. The function itself may be NULL. */
  const char* (*unavailable)(void);
  /* One process calls start() once, run() for each chosen test, then stop(). Each of the three
   * phases has its own deadline. start and stop may be NULL. `host` lives until stop() returns. */
  int (*start)(const hs_host* host);
  int (*run)(const hs_host* host, const char* test);
  void (*stop)(const hs_host* host);
  /* A named table, or NULL. The function itself may be NULL. */
  const void* (*extension)(const char* name);
} hs_plugin;

/* The one exported symbol. It is also called at build time, on machines that lack the hardware,
 * so it must do nothing but return the table. */
__attribute__((visibility("default"))) const hs_plugin* hopscope_plugin(void);

#ifdef __cplusplus
}
#endif

#endif
