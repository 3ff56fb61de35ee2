/*
 * The file that pcount shares with every process of the command. Counts that are kept there survive
 * a crash or SIGKILL, and pcount can read them at any time. It is one sparse memfd, which begins
 * with the runtime's program, so one descriptor is all that an exec needs.
 *
 * Each thread counts in a slot of its own. A slot is used again once its thread has ended, and its
 * counters are never reset, so the total is always the sum over all slots.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "translate/events.h"

/* Where each part begins. */
#define SHARED_HEADER (1ULL << 20)
#define SHARED_SLOTS (1ULL << 30)
#define SHARED_TASKS (1ULL << 36) /* a struct task_record for each serial number */
#define SHARED_TEXTS (1ULL << 38) /* the arguments of processes */
#define SHARED_CODE (1ULL << 39)  /* see shared_paths.h */
#define SHARED_CALLS (1ULL << 40) /* for each slot, a struct slot_calls, SLOT_SPACING apart */
#define SHARED_PATHS (1ULL << 46) /* likewise, a struct slot_paths */
#define SHARED_SIZE (1ULL << 47)
#define SLOT_SPACING (1ULL << 29)

enum {
	PAGE_BYTES = 4096,
	MOST_SLOTS = 1 << 16,
	SLOT_BYTES = 1 << 17,
	COUNTERS = (SLOT_BYTES - PAGE_BYTES) / sizeof(uint64_t),
	/* The first counters count single events. Each has several, so that adds can overlap. */
	EVENT_LANES = 4,
	EVENT_COUNTERS = EVENT_LANES * TRANSLATOR_EVENTS,
	MIX_BUCKETS = 1 << 15,
	MOST_UNTRANSLATED = 16,
	MESSAGE_BYTES = 512,
};

enum { ENDS_PLAINLY, ENDS_CONDITIONALLY, ENDS_UNCONDITIONALLY, ENDS_WITH_SYSCALL };

/* The events of one basic block. All blocks with the same mix share a counter. */
union mix {
	struct {
		unsigned instructions : 8, loads : 12, stores : 12;
		unsigned fp_instructions : 8, flops : 14, flops_event : 5, ending : 2;
		unsigned lane : 3; /* one of several counters, so that adds can overlap */
	};
	uint64_t key;
};

struct task_record {
	/* It counts from 1, in the order of the starts. It is 0 until the record is whole. */
	_Atomic uint64_t serial;
	uint64_t start_ns, end_ns;          /* of CLOCK_MONOTONIC; the end is 0 if it is unknown */
	uint64_t arguments, arguments_size; /* among the texts; each argument ends with a NUL */
	int32_t thread, process, parent;    /* the parent is 0 for the command itself */
	char name[16];
	/* In a slot, what the slot had counted when the task began. Otherwise the task's counts. */
	struct translator_counts counts;
};

struct slot {
	struct task_record task;
	atomic_bool is_relocking; /* its process still uses it, though it has lost the lock */
	char program[PAGE_BYTES - sizeof(struct task_record) - sizeof(uint64_t)];
	_Alignas(PAGE_BYTES) _Atomic uint64_t counters[COUNTERS];
};

struct shared_header {
	enum cpu_level level;
	bool keeps_tasks, no_inherit, counts_paths, follows_functions, is_layout_fixed;
	_Atomic uint32_t wakeups; /* a futex that pcount waits on; see shared_calls.h */

	_Atomic uint32_t slot_count; /* a power of two; some of them may be unused */
	_Atomic uint32_t next_slot;  /* where the search for a free one goes on */
	_Atomic uint64_t last_serial, last_process_serial, text_size;

	atomic_bool has_failed;
	char failure[MESSAGE_BYTES];
	_Atomic uint32_t untranslated_count; /* the list holds some of them, and may have gaps */
	struct {
		atomic_bool is_used;
		char text[MESSAGE_BYTES];
	} untranslated[MOST_UNTRANSLATED];

	_Atomic uint32_t counter_count; /* it may pass COUNTERS */
	_Atomic uint16_t mix_buckets[MIX_BUCKETS];
	union mix mixes[COUNTERS]; /* by counter */
};

_Static_assert(sizeof(struct slot) == SLOT_BYTES, "slots are mapped one by one");

/* Adds that many runs of a block. The sums wrap around, so a count can also be taken off. */
static inline void add_mix(uint64_t *events, union mix mix, uint64_t times)
{
	events[TRANSLATOR_INSTRUCTIONS] += times * mix.instructions;
	events[TRANSLATOR_CONDITIONAL_BRANCHES] += times * (mix.ending == ENDS_CONDITIONALLY);
	events[TRANSLATOR_UNCONDITIONAL_BRANCHES] += times * (mix.ending == ENDS_UNCONDITIONALLY);
	events[TRANSLATOR_SYSTEM_CALLS] += times * (mix.ending == ENDS_WITH_SYSCALL);
	events[TRANSLATOR_LOADS] += times * mix.loads;
	events[TRANSLATOR_STORES] += times * mix.stores;
	events[TRANSLATOR_FP_INSTRUCTIONS] += times * mix.fp_instructions;
	events[mix.flops_event % TRANSLATOR_EVENTS] += times * mix.flops;
}

/* Adds all that a slot has counted. */
static inline void add_slot(struct translator_counts *counts, const struct shared_header *shared,
                            const struct slot *slot)
{
	const uint32_t used = shared->counter_count;

	for (uint32_t i = 0; i < used && i < COUNTERS; i++) {
		const uint64_t times = slot->counters[i];

		if (i < EVENT_COUNTERS)
			counts->events[i % TRANSLATOR_EVENTS] += times;
		else if (times)
			add_mix(counts->events, shared->mixes[i], times);
	}
}

/* Adds what the counters of single events hold. */
static inline void add_event_counters(struct translator_counts *counts, const struct slot *slot,
                                      int sign)
{
	for (size_t lane = 0; lane < EVENT_LANES; lane++)
		translator_counts_add(
			counts, (const struct translator_counts *)slot->counters + lane, sign);
}

/* The record of the task that is in the slot, with its counts so far. */
static inline struct task_record slot_task(const struct shared_header *shared,
                                           const struct slot *slot)
{
	struct task_record task = slot->task;
	struct translator_counts counts = {0};

	add_slot(&counts, shared, slot);
	translator_counts_add(&counts, &task.counts, -1);
	task.counts = counts;
	return task;
}
