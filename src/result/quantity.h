/* Everything in a result that can be compared or gated, as one list. */
#pragma once

#include "result/result.h"

#define TIME_QUANTITY "time_s"
#define MEMORY_QUANTITY "peak_KiB"

struct quantity {
	enum measure_kind kind;
	const char *name, *unit;
	const char *region;          /* NULL for the whole run */
	const struct column *column; /* NULL unless it is an event */
	enum status status;
	double value;
	struct stats runs; /* empty unless the result is a series */
};

struct quantities {
	struct quantity *items;
	size_t count;
};

/* Events, metrics and resources of the whole run, then those of each region. */
struct quantities quantities_of(struct arena *arena, const struct result *result);
/* The variance of the mean over the runs; NAN for fewer than two. */
double quantity_variance(const struct quantity *quantity);
