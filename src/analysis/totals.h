/* Folds a stream of intervals into a result, in constant memory. */
#pragma once

#include "result/result.h"

/* What the counters saw in one interval. */
struct reading {
	uint64_t end_ns, duration_ns;      /* since counting began */
	long thread;                       /* under --every, whose interval it is; else 0 */
	const struct scaled_count *counts; /* one per column */
	const struct scaled_count
		*row_counts; /* the same for each of result.rows in turn, or NULL */
};

/* An interval as it ends, for the outputs that are written during the run. */
struct interval {
	double end_s, duration_s;
	long thread;
	struct figures figures;
	const struct row *rows;
	size_t row_count;
};

/* Work is done only for what some output shows. */
struct tally_options {
	uint64_t period_ns; /* a last interval under half of it joins the one before; 0: never */
	bool statistics;    /* per interval and per cycle */
	bool ratios;
	bool shape; /* histograms and the timeline */
	/* If set, gets every interval as measured. The result has its layout but no totals yet. */
	void (*on_interval)(void *context, const struct result *result,
	                    const struct interval *interval);
	void *context;
};

struct tally;

/*
 * The result must have its columns, metrics, cycles_column and any rows that readings fill, and
 * total.counts with the status of each column that cannot be counted (the others STATUS_EXACT).
 */
struct tally *tally_begin(struct result *result, const struct tally_options *options);
void tally_add(struct tally *tally, const struct reading *reading);
/* Ends a stretch of intervals, such as one pass of --exact; more may follow. */
void tally_break(struct tally *tally);
/* Fills in totals, estimates and their bounds, statistics, ratios, rows and sampling.taken. */
void tally_end(struct tally *tally, double elapsed_s);
/* Rows and total fill their gaps apart: once the total stands, scales the CPUs' rows to it. */
void tally_reconcile(const struct tally *tally);
