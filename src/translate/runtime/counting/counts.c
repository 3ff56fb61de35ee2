#include "translate/runtime/counting/counts.h"

#include "translate/runtime/counting/paths.h"

bool counts_by_event;

/* Returns 0 if all counters are taken. It needs no lock, so a killed process blocks no other. */
static uint32_t counter_of(union mix mix)
{
	uint32_t added = 0;

	for (size_t i = mix.key * GOLDEN_RATIO >> 40;; i++) {
		_Atomic uint16_t *bucket = &shared->mix_buckets[i % MIX_BUCKETS];
		uint16_t counter = *bucket;

		if (!counter) {
			if (!added && shared->counter_count < COUNTERS)
				added = shared->counter_count++;
			if (!added || added >= COUNTERS)
				return 0;
			shared->mixes[added] = mix;
			if (atomic_compare_exchange_strong(bucket, &counter, (uint16_t)added))
				return added;
		}
		if (shared->mixes[counter].key == mix.key)
			return counter;
	}
}

size_t block_increments(union mix mix, struct increment *increments)
{
	const uint32_t lane = mix.lane % EVENT_LANES;

	if (mix.instructions > SHORT_BLOCK)
		mix.lane = 0;
	increments[0] = (struct increment){counts_by_event ? 0 : counter_of(mix), 1};
	if (increments[0].counter)
		return 1;

	uint64_t events[TRANSLATOR_EVENTS] = {0};
	size_t count = 0;

	add_mix(events, mix, 1);
	for (uint32_t i = 0; i < TRANSLATOR_EVENTS; i++)
		if (events[i])
			increments[count++] = (struct increment){lane * TRANSLATOR_EVENTS + i,
			                                         (uint32_t)events[i]};
	return count;
}

void adjust_counts(struct thread *thread, union mix mix, int times)
{
	add_mix((uint64_t *)thread->slot.counters, mix, (uint64_t)times);
}

void uncount_syscall(struct thread *thread)
{
	adjust_counts(thread, (union mix){.instructions = 1, .ending = ENDS_WITH_SYSCALL}, -1);
	if (shared->counts_paths)
		paths_adjust(thread, (uint32_t)thread->syscall_block, NULL, -1);
}
