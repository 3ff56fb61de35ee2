/*
 * A reading is one thread's counts at a moment, as an array of words: a snapshot of the kernel's
 * counters, then the translator's counts under --instrument, and last the wall time.
 */
#pragma once

#include "counter/scaler.h"

/* The number of words before the wall time. */
static inline size_t reading_counts(const struct counters *counters)
{
	return counters->words + (counters->schedule->is_instrumented ? TRANSLATOR_EVENTS : 0);
}

/* Like scaler_measure(), for a difference of readings whose wall time has the index `wall`. */
static inline const struct scaled_count *reading_measure(struct scaler *scaler,
                                                         const struct schedule *schedule,
                                                         const uint64_t *difference, size_t wall)
{
	struct scaled_count *counts = (struct scaled_count *)scaler_measure(scaler, difference);

	if (schedule->is_instrumented)
		schedule_translate(schedule, (const void *)(difference + wall - TRANSLATOR_EVENTS),
		                   difference[wall], counts);
	return counts;
}
