/* Gets the program's state back when a signal interrupts translated code. */
#pragma once

#include "translate/runtime/code/cache.h"

/*
 * The thread's registers and flags are those at `code`, a place in the unit. Makes them the
 * program's, sets thread->pc, and corrects the counts for a block that has run only in part.
 */
void recover_state(struct thread *thread, const struct unit *unit, uint64_t code);
/* Puts back rax, rcx and the flags, which translated code has saved. */
void restore_saved(struct thread *thread);
/* Ends the calls that the program has left, for --function and for an exact profile. */
void follow_unwinding(struct thread *thread, bool is_return);
