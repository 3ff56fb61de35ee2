#pragma once

#include "workloads/work.h"

/* Spins until the kernel's timer ticks, so that the next tick falls into no short region. */
static inline void wait_for_tick(void)
{
	const double last = seconds_on(CLOCK_MONOTONIC_COARSE);

	while (seconds_on(CLOCK_MONOTONIC_COARSE) <= last)
		continue;
}
