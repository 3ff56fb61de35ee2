/* Regions with no pcount around the program: chosen by PCOUNT_EVENTS, and reported at exit. */
#pragma once

#include "lib/thread_slots.h"

bool standalone_wanted(void);
/* These are guarded work. */
int standalone_start(struct region_shm *shm, process_id self);
int standalone_report(const struct region_shm *shm, process_id self);
