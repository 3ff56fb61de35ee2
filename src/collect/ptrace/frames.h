/* Which calls one thread is in: where each begins, and every way that it can end. */
#pragma once

#include "collect/ptrace/call_counters.h"
#include "collect/ptrace/space.h"

/* The outermost call of a function. Stacks grow downwards. */
struct frame {
	uint64_t return_address, caller_sp;
};

struct frames {
	pid_t id; /* the thread's */
	struct space *space;
	struct function_totals *function_totals;
	struct call_counters *calls;
	size_t function_count;
	uint64_t inside; /* the functions that have a frame */
	struct frame of[MAX_FUNCTIONS];
	uint64_t landing; /* where the exception under way next runs the program's code, or 0 */
};

/* The thread is at a breakpoint. It may come to the same one twice in a row. */
int frames_reach(struct frames *frames, uint64_t address, const struct registers *registers);
/* As the thread exits: marks the calls whose frames turn out to be gone. */
void frames_verify(struct frames *frames);
/* Ends the calls that never will. */
void frames_abandon(struct frames *frames);
