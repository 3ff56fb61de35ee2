/* Chooses the counters that a block adds to. */
#pragma once

#include "translate/decode/decode.h"
#include "translate/runtime/thread.h"

#define GOLDEN_RATIO 0x9e3779b97f4a7c15 /* for hashing */

enum { MOST_INCREMENTS = 6 };
/* An add to memory takes several cycles, in which a CPU can run about this many instructions. */
enum { SHORT_BLOCK = 16 };

struct increment {
	uint32_t counter, amount;
};

/*
 * A block normally increments the one counter of its mix, which is cheap to do and slow to sum.
 * Once the program reads its own counts, blocks add to a counter for each event.
 */
extern bool counts_by_event;

static inline void add_to_mix(union mix *mix, const struct instruction *instruction)
{
	static const uint8_t endings[UINT8_MAX + 1] = {
		[INSTRUCTION_CONDITIONAL_JUMP] = ENDS_CONDITIONALLY,
		[INSTRUCTION_LOOP] = ENDS_CONDITIONALLY,
		[INSTRUCTION_JUMP] = ENDS_UNCONDITIONALLY,
		[INSTRUCTION_CALL] = ENDS_UNCONDITIONALLY,
		[INSTRUCTION_INDIRECT_JUMP] = ENDS_UNCONDITIONALLY,
		[INSTRUCTION_INDIRECT_CALL] = ENDS_UNCONDITIONALLY,
		[INSTRUCTION_RETURN] = ENDS_UNCONDITIONALLY,
		[INSTRUCTION_SYSCALL] = ENDS_WITH_SYSCALL,
	};
	union mix one = {.instructions = 1,
	                 .loads = instruction->loads,
	                 .stores = instruction->stores,
	                 .ending = endings[instruction->kind] & 3U};

	if (instruction->flops) {
		one.fp_instructions = 1;
		one.flops = instruction->flops;
		mix->flops_event = instruction->flops_event & 31U;
	}
	mix->key += one.key;
}

/* Returns how many increments the block needs. The answer is the same each time. */
size_t block_increments(union mix mix, struct increment *increments);
/* Changes the thread's counts by that many runs of a block. */
void adjust_counts(struct thread *thread, union mix mix, int times);
/* Takes back the count of a system call that was not made, as it will be reached again. */
void uncount_syscall(struct thread *thread);
