/* A run over time, in a bounded number of slices; neighbours merge as the run grows. */
#pragma once

#include <stddef.h>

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
