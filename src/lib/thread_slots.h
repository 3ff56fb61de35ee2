/* A board's lanes. Each belongs to one live thread, and passes to a later one with its accounts. */
#pragma once

#include <sys/types.h>

#include "lib/region_shm.h"

/* A process, in a form that others can check on. */
typedef uint64_t process_id;

process_id process_id_self(void);
bool process_is_gone(process_id owner, process_id self);

/* NO_INDEX if all are held. */
size_t slot_take(const struct region_shm *shm, process_id self);
void slot_give_back(const struct region_shm *shm, size_t slot, process_id self);
/* For a new program, whose process may hold some from before its exec. */
void slots_give_back(const struct region_shm *shm, process_id self);

/* The process is ending: another may report its lanes. */
void slots_leave(const struct region_shm *shm, process_id self);
/*
 * Takes for good the lanes that are this process's to report, so that no other reports them too.
 * Returns how many stay with processes that still run.
 */
size_t slots_claim(const struct region_shm *shm, process_id self, bool taken[SHM_SLOTS]);
