/* What goes into the totals and the statistics of intervals. */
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
