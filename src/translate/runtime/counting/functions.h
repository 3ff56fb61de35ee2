/*
 * Follows each thread into and out of the functions of --function. See shared_calls.h.
 *
 * A call begins at a hook, unless the thread is inside that function already. It ends at the first
 * return or indirect jump that leaves the stack pointer above its return address. If the thread
 * turns up on another stack instead, the end of the call is reported as missed.
 */
#pragma once

#include "translate/runtime/thread.h"

extern uint64_t program_entry;
extern bool has_new_code; /* a file has been mapped as code since pcount was last asked for hooks */

/* For these three, the caller holds the lock. */
/* Asks pcount for hooks if there is new code. */
void functions_update_hooks(void);
/* The addresses have been unmapped, or mapped anew. */
void functions_forget_hooks(uint64_t start, uint64_t end);
/* Returns how many hooks are in the range. They follow `first`, in order. */
size_t hooks_within(struct range range, const struct call_hook **first);

void functions_enter(struct thread *thread, uint64_t functions);
void functions_enter_resolver(struct thread *thread, uint64_t functions);
/* Ends the calls that the program has left. */
void functions_unwind(struct thread *thread);
/* Ends all calls that are in progress in the thread's slot, as of that time. */
void functions_abandon(struct thread *thread, enum call_ending ending, uint64_t end_ns);
/* Sets the stack pointers at which translated code need not call functions_unwind(). */
void functions_watch_stack(struct thread *thread);
