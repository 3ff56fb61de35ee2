/*
 * Bounds how long a stopped thread has waited for pcount. The kernel gives no time for a stop, and
 * pcount may be busy with other threads, or be waiting for a CPU itself.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct stop_clock {
	uint64_t stopped_after_ns; /* no stop that is being handled came before this */

	int schedstat_fd;
	bool is_looking, saw_all;
	uint64_t empty_ns;  /* when last it was certain that no stop was waiting */
	long sleeps;        /* at that time */
	uint64_t queued_ns; /* pcount's total time waiting for a CPU, at the last look */
};

/* pcount's voluntary context switches so far. */
long own_sleeps(void);

void stop_clock_open(struct stop_clock *clock);
/* Call before each look for a wait status. */
void stop_clock_looking(struct stop_clock *clock);
/* Call when a look finds none. `saw_all` says whether it covered every task. */
void stop_clock_found_none(struct stop_clock *clock, bool saw_all);
void stop_clock_close(struct stop_clock *clock);
