/*
 * Counts blocks by call path, for an exact profile. See shared_paths.h.
 *
 * Each thread has a stack of frames beside the program's. A call pushes its stack pointer and the
 * key of the callee's path. A frame is popped when the program's stack pointer is back there.
 */
#pragma once

#include "translate/runtime/code/scan.h"
#include "translate/shared_paths.h"

/* A block's key is its path's key plus its number times this. The low bits index the cache. */
enum { CELL_SPACING = sizeof(struct cached_cell), CELL_MASK = (CACHED_CELLS - 1) * CELL_SPACING };

/* The caller holds the lock. Returns the number of the block from `first` to `last`. */
uint32_t paths_add_block(const struct scan *scan, const struct step *first, const struct step *last,
                         union mix mix, bool is_looping);
/* Call when a mapping has changed, with the lock. */
void paths_forget_mappings(void);

/* Before a child has its own slot, gives it the parent's calls. The two may be the same thread. */
void paths_inherit(struct thread *child, const struct thread *parent);
/* Call once the task has its slot. */
void paths_begin(struct thread *thread);

/* Puts the block's cell on the current path into the cache, and makes room for a call. */
void paths_prepare(struct thread *thread, uint32_t block);
/* Pops the frames that the program has left, where translated code could not. */
void paths_unwind(struct thread *thread, bool is_return);
/* Call when the thread has gone onto its alternate signal stack, or has left it. */
void paths_follow_altstack(struct thread *thread);
/* Changes how often the block, or only its first few instructions, ran on the current path. */
void paths_adjust(struct thread *thread, uint32_t block, const union mix *part, int times);
