/* What the intervals show besides their sum: statistics, ratios, and the run's course over time. */
#pragma once

#include "analysis/totals.h"

struct interval_stats;

/* The statistics grow in the cells of the result's total. */
struct interval_stats *interval_stats_begin(struct result *result,
                                            const struct totals_options *options);
void interval_stats_add(struct interval_stats *intervals, const struct reading *reading);
void interval_stats_break(struct interval_stats *intervals);
/* Call it after a break. */
void interval_stats_end(struct interval_stats *intervals);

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
