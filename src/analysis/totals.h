/*
 * This folder computes what goes into the table, and what follows from finished tables.
 *
 * totals.c adds a stream of intervals up, in constant memory. It has estimate.c fill the gaps that
 * multiplexing leaves, and interval_stats.c and timeline.c describe how the run varied.
 * region_totals.c adds up the calls of regions. merge.c and job.c combine runs and ranks, and
 * change.c, compare.c, function_changes.c and gate.c serve --vs, --baseline and --fail-if. phases.c
 * divides the timeline, and profile.c turns the samples of --profile into rows.
 */
#pragma once

#include "result/result.h"

/* What the counters saw in one interval. */
struct reading {
	uint64_t end_ns, duration_ns; /* since counting began */
	long thread;                  /* under --every, whose interval it is; else 0 */
	/* One for each event. The same follows for each row that was given to totals_begin(). */
	const struct scaled_count *counts;
};

/* Work is done only for what some output shows. */
struct totals_options {
	uint64_t period_ns; /* a last interval under half of it joins the one before; 0: never */
	bool statistics;    /* per interval and per cycle */
	bool ratios;
	bool shape; /* histograms and the timeline */
	/* If set, gets every interval as it was measured. The result has no totals yet. */
	void (*on_interval)(void *context, const struct result *result,
	                    const struct interval *interval);
	void *context;
};

struct totals;

/* The readings fill the result's total and these rows, which need not be in the table. */
struct totals *totals_begin(struct result *result, struct rows rows,
                            const struct totals_options *options);
void totals_add(struct totals *totals, const struct reading *reading);
/* Ends a stretch of intervals, such as one pass of --exact. More may follow. */
void totals_break(struct totals *totals);
/* Puts the sums, their bounds and the statistics into the rows. */
void totals_end(struct totals *totals, double elapsed_s);
