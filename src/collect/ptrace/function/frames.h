/* Tracks which of the named functions one thread is inside. */
#pragma once

#include "collect/ptrace/function/call_counters.h"
#include "collect/ptrace/space.h"

/* The outermost call of a function. Stacks grow downwards. */
struct call_site {
	uint64_t return_address, caller_sp;
};

/* The stack that a thread was started on. Coroutines run on others. */
struct thread_stack {
	uint64_t top, size;
};

struct call_tracker {
	struct arena arena;
	struct functions *functions;
	pid_t id; /* the thread's */
	struct address_space *space;
	struct function_totals *function_totals;
	struct call_counters *calls;
	size_t function_count;
	uint64_t inside; /* the set of functions with a call in progress */
	/*
	 * Those of them that began on the thread's own stack, and so need no breakpoint at their
	 * entry. On any other stack, a further call may be another coroutine's and not a recursive
	 * one.
	 */
	uint64_t unwatched;
	struct thread_stack stack;
	struct call_site of[MOST_FUNCTIONS];
	uint64_t deepest_sp[MOST_FUNCTIONS]; /* of the recursive calls that have been seen */
	uint64_t landing_pad; /* where the exception being thrown will resume, or 0 */
	struct displaced_step step;
	unsigned hw_enabled; /* a bit for each hardware breakpoint that is enabled */
};

/* Handles a breakpoint hit. The same hit may be reported twice, as after a signal. */
int frames_reach(struct call_tracker *tracker, uint64_t address, const struct registers *registers);
/* Call when the thread exits. Marks as incomplete the calls that are no longer on its stack. */
void frames_verify(struct call_tracker *tracker);
/* Ends the calls that will never return, because the thread has exited or called exec. */
void frames_abandon(struct call_tracker *tracker);
