/* A run over time, in a bounded number of slices; neighbours merge as the run grows. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { TIMELINE_MAX_SLICES = 400 };

/* An event's rate per second, or a metric's value. All NAN where there was none. */
struct timeline_cell {
	double mean;     /* over the slice */
	double min, max; /* over its intervals, so that one spike survives any merging */
};

struct timeline_slice {
	double start_s, end_s;
	struct timeline_cell *cells; /* one per column, then one per metric */
};

struct timeline {
	struct timeline_slice *slices;
	size_t slice_count;
};

/* An interval's values, one per column. */
struct span {
	uint64_t end_ns, duration_ns;
	long source; /* the thread or rank, whose rates add to the others'; 0 for the whole run */
	double *values;
};

struct result;
struct timeline_maker;

/* Slices start as wide as this; with 0, as wide as the first span of the whole run. */
struct timeline_maker *timeline_begin(const struct result *result, uint64_t width_ns);
/* Spans may come in any order. */
void timeline_add(struct timeline_maker *maker, const struct span *span);
struct timeline timeline_end(struct timeline_maker *maker);
