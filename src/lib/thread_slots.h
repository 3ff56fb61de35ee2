/*
 * The thread slots in the shared memory. A slot belongs to one live thread at a time. When that
 * thread exits, a later one reuses the slot and adds to its records.
 */
#pragma once

#include <sys/types.h>

#include "lib/region_shm.h"

/* A PID together with its namespace, so that other processes can check whether it is alive. */
typedef uint64_t process_id;

process_id process_id_self(void);
bool process_is_gone(process_id owner, process_id self);

/* Returns NO_INDEX if all slots are taken. */
size_t slot_take(const struct region_shm *shm, process_id self);
void slot_give_back(const struct region_shm *shm, size_t slot, process_id self);
/* Call at start-up, since the process may still hold slots from before an exec. */
void slots_give_back(const struct region_shm *shm, process_id self);

/* Call at exit. Another process may then report this one's slots. */
void slots_leave(const struct region_shm *shm, process_id self);
/*
 * Claims the slots whose owners have exited, so that only this process reports them. Returns how
 * many slots belong to processes that are still running.
 */
size_t slots_claim(const struct region_shm *shm, process_id self, bool taken[SHM_SLOTS]);
