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

#include "analysis/reading.h"

struct totals;

/* The readings fill the result's total and these rows, which need not be in the table. */
struct totals *totals_begin(struct result *result, struct rows rows,
                            const struct totals_options *options);
void totals_add(struct totals *totals, const struct reading *reading);
/* Ends a stretch of intervals, such as one pass of --exact. More may follow. */
void totals_break(struct totals *totals);
/* Puts the sums, their bounds and the statistics into the rows. */
void totals_end(struct totals *totals, double elapsed_s);
