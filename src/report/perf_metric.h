/* The figure that perf stat works out for each event: "1.92 insn per cycle", "76.137 K/sec". */
#pragma once

#include "result/result.h"

struct perf_metric {
	double value; /* NAN if there is none */
	int decimals;
	const char *unit;
};

/* task-clock and cpu-clock, which perf shows in milliseconds. */
bool perf_is_clock(const struct column *column);
/* NAN unless the count is exact or an estimate: perf's formats cannot say "incomplete". */
long double perf_value(const struct count *count);
struct perf_metric perf_metric_of(const struct result *result, const struct figures *figures,
                                  size_t column);
