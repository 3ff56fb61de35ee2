/* Estimates for events that were multiplexed, with their 95% bounds. */
#pragma once

#include "result/result.h"

/*
 * One event's total over a stream of intervals. Zeroed is empty. Rates are per nanosecond of the
 * time in which the event was enabled.
 */
struct estimate {
	long double total;
	uint64_t running_ns, lost_ns;
	bool has_value, missed_core_type;
	double seen;           /* what was really counted, before any scaling */
	double seen_by_rate;   /* the same, with each part multiplied by its rate */
	uint64_t observations; /* of the rate */
	double rate, rate_ns;  /* the latest, and for how long it was observed */
	uint64_t gap_ns;       /* lost since then, and not yet in the total */
	double variance, edge_variance;
	double squared_terms; /* of the variance: they tell whether a few bursts make it up */
	double level_ns;      /* for a level, the time that `total` is weighted by */
};

void estimate_add(struct estimate *estimate, const struct scaled_count *count);
void estimate_add_level(struct estimate *estimate, const struct scaled_count *count,
                        uint64_t duration_ns);
/* Fills the gap at the end of a stretch of intervals. More stretches may follow. */
void estimate_break(struct estimate *estimate);
/* Puts the total and its bound into a cell. Call it after a break. */
void estimate_store(const struct estimate *estimate, const struct column *column,
                    struct cell *cell);

/* Notes a call's rate, if the event was counted in it. */
void call_rates_add(struct stats *rates, const struct scaled_count *count);
/* The bound of a sum of calls that had these rates. */
double call_rates_error95(const struct stats *rates, const struct scaled_count *sum,
                          const struct column *column);
