/*
 * Measures regions without the pcount command. The environment chooses the events, and the report
 * is written at exit.
 */
#pragma once

#include "lib/thread_slots.h"

/* Call these under guarded(). */
bool standalone_wanted(void);
int standalone_start(struct region_shm *shm, process_id self);
int standalone_report(const struct region_shm *shm, process_id self);
