/*
 * The part of the shared file for --function. A thread asks pcount where the functions are whenever
 * its process has mapped new code. It then sends each finished call through a ring in its slot.
 */
#pragma once

#include "translate/shared.h"

enum { MOST_HOOKS = 1 << 14, CALL_RING = 1 << 10 };

/* pcount locks this byte of the file for as long as it answers. */
enum { LISTENER_LOCK = MOST_SLOTS };

/* An address where the runtime looks at the calls in progress. Each set has a bit a function. */
struct call_hook {
	uint64_t address;
	uint64_t entered;  /* the functions that begin here */
	uint64_t resolved; /* the functions whose address this IFUNC resolver returns */
	bool switches_stack;
};

enum call_ending { CALL_RETURNED, CALL_NEVER_RETURNED, CALL_END_MISSED };

struct translator_call {
	uint32_t function, ending;
	int32_t thread;
	char name[16];
	uint64_t elapsed_ns;
	struct translator_counts counts;
};

struct open_call {
	uint64_t start_ns;
	struct translator_counts counts; /* the slot's at the start, negated */
};

struct slot_calls {
	/* The thread sets it to 1 and waits. pcount empties the ring, answers, and sets it to 0. */
	_Atomic uint32_t is_waiting;
	uint64_t program_entry; /* not 0 if the thread wants hooks */
	uint32_t hook_count;
	struct call_hook hooks[MOST_HOOKS];

	uint64_t inside; /* the functions with a call in progress, a bit for each */
	struct open_call open[MOST_FUNCTIONS];

	_Atomic uint64_t written, read;
	struct translator_call ring[CALL_RING];
};

/* The call as it stands now. */
static inline void read_call(const struct slot *slot, const struct slot_calls *calls,
                             unsigned function, uint64_t now_ns, struct translator_call *call)
{
	const struct open_call *open = &calls->open[function];

	call->function = function;
	call->thread = slot->task.thread;
	__builtin_memcpy(call->name, slot->task.name, sizeof call->name);
	call->elapsed_ns = now_ns > open->start_ns ? now_ns - open->start_ns : 0;
	call->counts = open->counts;
	add_event_counters(&call->counts, slot, 1);
}
