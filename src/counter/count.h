/* A scaled count of an event, with the times that show how far it can be trusted. */
#pragma once

#include <stdbool.h>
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

/* When the kernel multiplexes, it changes groups at each timer tick. 250 Hz is the usual rate. */
#define MULTIPLEX_SLICE_NS 4e6

/*
 * The count of one event over some period. The times are summed over tasks or CPUs. They do not
 * advance while a task sleeps, so a value of 0 with both times 0 is a true zero.
 */
struct scaled_count {
	/*
	 * In the event's unit, and already scaled up for lost_ns. It is NAN if the event never ran.
	 * Then lost_ns is the time to extrapolate over, or 0 if the event does not count here.
	 * A double would drop digits after some hours of a large machine's cycles.
	 */
	long double value;
	uint64_t running_ns; /* on a counter */
	uint64_t lost_ns;    /* waiting for a counter: time_enabled less time_running */
	/* In a sum, the lost time of the parts that never ran. `value` does not cover it yet. */
	uint64_t unscaled_ns;
	bool missed_core_type; /* some of the time was spent on a core that lacks the event */
};

/* Adds element by element. */
void counts_add(struct scaled_count *sums, const struct scaled_count *counts, size_t length);
/* The value, extrapolated over the parts of a sum that never ran. */
long double count_value(const struct scaled_count *count);
/* The share of its time that the event was on a counter. */
double count_coverage(const struct scaled_count *count);
