/* One event's total over a stream of amounts, with an error bound if it lost time. */
#pragma once

#include "result/result.h"

/* Zeroed is empty. Rates are per nanosecond of the time that the event was meant to count. */
struct estimate {
	long double total;
	uint64_t running_ns, lost_ns;
	bool has_value;

	double seen;           /* what was really counted, before any scaling */
	double seen_by_rate;   /* the same, each part times its rate */
	uint64_t observations; /* of the rate */
	double rate, rate_ns;  /* the latest, and for how long it was observed */
	uint64_t gap_ns;       /* lost since then, and not yet in the total */
	double variance, edge_variance;
	double squared_terms; /* of the variance: they tell whether a few bursts make it up */

	double level_ns; /* for a level: the time that `total` is weighted by */
};

/* Generous figures for struct column, from a virtual machine, where traps cost most. */
double estimate_hit_cost_ns(const struct event *event);

void estimate_add(struct estimate *estimate, const struct scaled_count *scaled);
void estimate_add_level(struct estimate *estimate, const struct scaled_count *scaled,
                        uint64_t duration_ns);
/* Fills the gap at the end of a stretch of intervals. More stretches may follow. */
void estimate_break(struct estimate *estimate);
/* Whether it has too few observations for a bound. */
bool estimate_is_thin(const struct estimate *estimate);
/* These two come after a break. The bound is NAN if there can be none. */
struct scaled_count estimate_total(const struct estimate *estimate);
double estimate_error95(const struct estimate *estimate, const struct column *column);
