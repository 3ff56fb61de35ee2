/* What the counters hand on: how much of an event there was, and how far to trust it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* From best to worst. The last three have no value. */
enum status {
	STATUS_EXACT,
	STATUS_ESTIMATED,
	STATUS_INCOMPLETE,
	STATUS_NOT_COUNTED,
	STATUS_NOT_SUPPORTED,
	STATUS_NOT_PERMITTED,
};

/*
 * One event over one stretch of time. Times are summed over tasks or CPUs, and stand still while a
 * task sleeps, so a value of 0 with no time at all is a true zero.
 */
struct scaled_count {
	/*
	 * In the event's unit, and already scaled over lost_ns. NAN if the event never ran: then
	 * lost_ns is the time to extrapolate over, or 0 if the event was not meant to count here.
	 * A double would drop digits after some hours of a large machine's cycles.
	 */
	long double value;
	uint64_t running_ns; /* on a counter */
	uint64_t lost_ns;    /* waiting for one */
};

/* Element by element; a value of NAN adds nothing. */
void counts_add(struct scaled_count *sums, const struct scaled_count *counts, size_t count);
/* The share of its time that it was on a counter. */
double count_coverage(const struct scaled_count *scaled);
