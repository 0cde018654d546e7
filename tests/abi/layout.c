/* Pins version 1's layout on 64-bit systems. Compiled as C99: a change here breaks built plugins. */
#include <hopscope/abi.h>

#define PIN(name, condition) typedef char pinned_##name[(condition) ? 1 : -1]
#define AT(type, field, offset) PIN(type##_at_##field, offsetof(type, field) == (offset))

/* Structs without `size` never change. */
PIN(hs_value, sizeof(hs_value) == 32);
PIN(hs_field, sizeof(hs_field) == 40);
PIN(hs_fields, sizeof(hs_fields) == 16);

AT(hs_value, type, 0);
AT(hs_value, integer, 8);
AT(hs_value, real, 16);
AT(hs_value, text, 24);

AT(hs_field, name, 0);
AT(hs_field, value, 8);

AT(hs_fields, data, 0);
AT(hs_fields, count, 8);

AT(hs_param, size, 0);
AT(hs_param, type, 4);
AT(hs_param, name, 8);
AT(hs_param, help, 16);
AT(hs_param, default_value, 24);
AT(hs_param, min, 32);
AT(hs_param, max, 40);
AT(hs_param, choices, 48);
AT(hs_param, is_list, 56);

AT(hs_test, size, 0);
AT(hs_test, on_request, 4);
AT(hs_test, name, 8);
AT(hs_test, help, 16);

AT(hs_metric, size, 0);
AT(hs_metric, higher_is_better, 4);
AT(hs_metric, name, 8);
AT(hs_metric, unit, 16);
AT(hs_metric, per_second, 24);

AT(hs_loop, size, 0);
AT(hs_loop, user, 8);
AT(hs_loop, time, 16);
AT(hs_loop, max_over_ranks, 24);
AT(hs_loop, now, 32);
AT(hs_loop, min_sample_s, 40);
AT(hs_loop, max_iterations, 48);

AT(hs_samples, size, 0);
AT(hs_samples, stop, 4);
AT(hs_samples, values, 8);
AT(hs_samples, count, 16);
AT(hs_samples, iterations, 24);
AT(hs_samples, median, 32);

AT(hs_point, size, 0);
AT(hs_point, operation, 4);
AT(hs_point, metric, 8);
AT(hs_point, work, 16);
AT(hs_point, at, 24);
AT(hs_point, details, 40);
AT(hs_point, counting, 56);
AT(hs_point, ranks, 60);

AT(hs_cause, size, 0);
AT(hs_cause, id, 8);
AT(hs_cause, text, 16);
AT(hs_cause, check, 24);
AT(hs_cause, fix, 32);

AT(hs_finding, size, 0);
AT(hs_finding, severity, 4);
AT(hs_finding, confidence, 8);
AT(hs_finding, id, 16);
AT(hs_finding, summary, 24);
AT(hs_finding, at, 32);
AT(hs_finding, causes, 48);
AT(hs_finding, cause_count, 56);

AT(hs_host, size, 0);
AT(hs_host, abi_major, 4);
AT(hs_host, abi_minor, 6);
AT(hs_host, state, 8);
AT(hs_host, verify, 16);
AT(hs_host, param, 24);
AT(hs_host, sample, 32);
AT(hs_host, report, 40);
AT(hs_host, fact, 48);
AT(hs_host, finding, 56);
AT(hs_host, reason, 64);
AT(hs_host, memory_available, 72);
AT(hs_host, extension, 80);

AT(hs_plugin, size, 0);
AT(hs_plugin, abi_major, 4);
AT(hs_plugin, abi_minor, 6);
AT(hs_plugin, flags, 8);
AT(hs_plugin, min_ranks, 12);
AT(hs_plugin, name, 16);
AT(hs_plugin, version, 24);
AT(hs_plugin, description, 32);
AT(hs_plugin, tests, 40);
AT(hs_plugin, test_count, 48);
AT(hs_plugin, params, 56);
AT(hs_plugin, param_count, 64);
AT(hs_plugin, metrics, 72);
AT(hs_plugin, metric_count, 80);
AT(hs_plugin, unavailable, 88);
AT(hs_plugin, start, 96);
AT(hs_plugin, run, 104);
AT(hs_plugin, stop, 112);
AT(hs_plugin, extension, 120);

PIN(hs_value_integer, HS_VALUE_INTEGER == 0);
PIN(hs_value_real, HS_VALUE_REAL == 1);
PIN(hs_value_bool, HS_VALUE_BOOL == 2);
PIN(hs_value_text, HS_VALUE_TEXT == 3);
PIN(hs_param_integer, HS_PARAM_INTEGER == 0);
PIN(hs_param_real, HS_PARAM_REAL == 1);
PIN(hs_param_bool, HS_PARAM_BOOL == 2);
PIN(hs_param_text, HS_PARAM_TEXT == 3);
PIN(hs_param_size, HS_PARAM_SIZE == 4);
PIN(hs_param_duration, HS_PARAM_DURATION == 5);
PIN(hs_stop_none, HS_STOP_NONE == 0);
PIN(hs_stop_precision, HS_STOP_PRECISION == 1);
PIN(hs_stop_budget, HS_STOP_BUDGET == 2);
PIN(hs_operation_other, HS_OPERATION_OTHER == 0);
PIN(hs_operation_message, HS_OPERATION_MESSAGE == 1);
PIN(hs_operation_collective, HS_OPERATION_COLLECTIVE == 2);
PIN(hs_operation_memory_copy, HS_OPERATION_MEMORY_COPY == 3);
PIN(hs_operation_memory_access, HS_OPERATION_MEMORY_ACCESS == 4);
PIN(hs_operation_gpu_copy, HS_OPERATION_GPU_COPY == 5);
PIN(hs_operation_gpu_access, HS_OPERATION_GPU_ACCESS == 6);
PIN(hs_count_read_plus_written, HS_COUNT_READ_PLUS_WRITTEN == 1);
PIN(hs_count_both_directions, HS_COUNT_BOTH_DIRECTIONS == 2);
PIN(hs_ranks_none, HS_RANKS_NONE == 0);
PIN(hs_ranks_slowest, HS_RANKS_SLOWEST == 1);
PIN(hs_ranks_mean, HS_RANKS_MEAN == 2);
PIN(hs_ranks_root, HS_RANKS_ROOT == 3);
PIN(hs_severity_info, HS_SEVERITY_INFO == 0);
PIN(hs_severity_warning, HS_SEVERITY_WARNING == 1);
PIN(hs_severity_critical, HS_SEVERITY_CRITICAL == 2);
PIN(hs_confidence_possible, HS_CONFIDENCE_POSSIBLE == 0);
PIN(hs_confidence_likely, HS_CONFIDENCE_LIKELY == 1);
PIN(hs_confidence_confirmed, HS_CONFIDENCE_CONFIRMED == 2);
PIN(hs_ok, HS_OK == 0);
PIN(hs_skipped, HS_SKIPPED == 1);
PIN(hs_failed, HS_FAILED == 2);
PIN(hs_plugin_mpi, HS_PLUGIN_MPI == 1);
PIN(hs_plugin_per_node, HS_PLUGIN_PER_NODE == 2);
PIN(hs_plugin_simulated, HS_PLUGIN_SIMULATED == 4);
