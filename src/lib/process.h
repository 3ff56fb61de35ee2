/* What the library keeps for the whole process, from its first marker through forks to its exit. */
#pragma once

#include "lib/thread_slots.h"

struct process {
	atomic_bool idle; /* it is settled that nothing is measuring */
	bool started, standalone;
	struct region_shm shm;
	struct plan *plan; /* the board's */
	process_id self;
};

extern struct process process __attribute__((visibility("hidden")));

/* Guarded work. Looks at the environment, once. True if regions are to be measured. */
bool process_start(void);
