/* The run's course over time, and its phases. */
#pragma once

#include "result/result.h"

/* A timeline has a bounded number of slices. Neighbours merge as the run grows. */
enum { TIMELINE_MAX_SLICES = 400 };

/* An interval's values, one for each event. */
struct span {
	uint64_t end_ns, duration_ns;
	long source; /* the thread or rank, whose rates add to the others'; 0 for the whole run */
	double *values;
};

struct timeline_maker;

/* Slices start as wide as this. With 0 they start as wide as the first span of the whole run. */
struct timeline_maker *timeline_begin(const struct result *result, uint64_t width_ns);
/* Spans may come in any order. */
void timeline_add(struct timeline_maker *maker, const struct span *span);
struct timeline timeline_end(struct timeline_maker *maker);
/* One column of neighbouring slices as a whole: its mean over time, and its extremes. */
struct timeline_cell timeline_merge(const struct timeline_slice *slices, size_t count,
                                    size_t column);

/* Sets the phases of a finished result from its timeline. */
void phases_find(struct result *result);
