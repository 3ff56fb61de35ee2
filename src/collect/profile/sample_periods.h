/* Decides which counters --profile samples, and how often. */
#pragma once

#include "collect/collector.h"

/* Both are 0 for a counter that is not sampled. */
struct sample_period {
	uint64_t period;
	uint64_t rate_hz; /* the kernel adapts the period to this */
};

static inline bool takes_samples(struct sample_period period)
{
	return period.period || period.rate_hz;
}

/* kernel.perf_event_max_sample_rate, or -1. */
long sample_rate_limit(void);
/* Lowers the rate, with a note, if the kernel would throttle it. */
uint64_t sample_rate_allowed(struct result *result, uint64_t rate_hz);
/*
 * One for each counter of the plan's schedule. Either all terms of an event are sampled or none.
 * `switch_event` is left out, since the samples at switches stand for it. It may be NO_INDEX.
 */
struct sample_period *sample_periods_choose(struct arena *arena, const struct plan *plan,
                                            uint64_t rate_hz, size_t switch_event);
/* Sets is_unsampled in the columns of the events that would get no samples. It opens each. */
void mark_unsampled_events(struct result *result, const struct plan *plan, uint64_t rate_hz);
/* Makes a counter take samples, if the period says so. */
void sample_period_apply(struct sample_period period, struct perf_event_attr *attr);
/* The first task-clock or cpu-clock, or NO_INDEX. */
size_t find_clock(const struct selection *selection);
