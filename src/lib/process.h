/*
 * This folder is libpcount, which runs inside the measured program (the host). It has two APIs.
 *
 * markers/ has the markers. Each thread takes a slot in shared memory (region_shm.c,
 * thread_slots.c) and adds each call to its record for that region. The records are reported by
 * pcount -m, or by the library itself at exit (standalone.c). direct.c has pcount_open() and its
 * family, and papi/ builds PAPI's calls on both.
 *
 * Both APIs read counters through reader.c, whose descriptors descriptors.c keeps away from the
 * host. Under --instrument it also reads the translator (uncounted.c). They call pcount's other
 * code only through guard.c. This header has the state of the whole process.
 */
#pragma once

#include "lib/thread_slots.h"

struct process {
	atomic_bool idle; /* set once it is known that nothing measures this process */
	bool started, standalone;
	struct region_shm shm;
	const struct schedule *schedule; /* a copy of the one in the shared memory */
	process_id self;
};

extern struct process process __attribute__((visibility("hidden")));

/* Call under guarded(). Reads the environment once, and returns true if regions are measured. */
bool process_start(void);

ALWAYS_INLINE bool process_is_idle(void)
{
	return atomic_load_explicit(&process.idle, memory_order_relaxed);
}
