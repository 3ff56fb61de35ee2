/* Counters that a thread opens on itself. */
#pragma once

#include "counter/counters.h"

/*
 * Once for a plan that has its catalog. Refuses the events of a PMU that only pretends to count,
 * since a 0 may be true of a short stretch. Gives the bits that ask for reads from user space.
 */
uint64_t own_counters_prepare(struct plan *plan);
/* They open stopped. */
int own_counters_open(struct plan *plan, uint64_t user_read_bits, struct counters *counters);
