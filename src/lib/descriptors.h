/*
 * The counters' descriptors, in a host that may close them and use their numbers again.
 * Call these from guarded work only.
 */
#pragma once

#include <stdatomic.h>

#include "counter/counters.h"

/*
 * Moves the descriptors to numbers that the host is unlikely to reach, so that once closed they
 * stay closed. *lost is set when one is found to be gone, and in a forked child.
 */
void descriptors_keep(struct counters *counters, atomic_bool *lost);
/* Replaces those that are no longer ours with -1, so that the counters are safe to close. */
void descriptors_release(struct counters *counters, atomic_bool *lost);
/* In a forked child, where they would go on counting the parent. */
void descriptors_close_all(void);
