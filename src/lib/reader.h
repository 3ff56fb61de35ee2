/* One thread's counters, read from user space where the kernel allows it. */
#pragma once

#include <stdatomic.h>

#include "lib/processor.h"

#include "lib/page.h"

/* Zeroed is closed. */
struct reader {
	struct counters counters;
	struct mapped_group *mapped; /* one per open group */
	atomic_bool lost;            /* the descriptors are gone, or count another process */
	pid_t process;
};

/* These two are for guarded work. The counters open stopped; close them also after a failure. */
int reader_open(struct reader *reader, struct plan *plan, uint64_t user_read_bits);
void reader_close(struct reader *reader);

/* By a system call, so in any thread. Keeps errno. */
bool reader_ask_kernel(const struct open_group *group, uint64_t *snapshot);

static inline bool reader_read_group(const struct reader *reader, size_t index, uint64_t *snapshot)
{
	const struct open_group *group = &reader->counters.groups[index];
	struct mapped_group *mapped = &reader->mapped[index];

	return (mapped->pages && pages_read(mapped, snapshot + group->offset)) ||
	       reader_ask_kernel(group, snapshot);
}

static inline bool reader_is_lost(const struct reader *reader)
{
	return atomic_load_explicit(&reader->lost, memory_order_relaxed);
}

/* For the start and the end of a stretch: the orders that meter_measure() asks for. */
static inline bool reader_read_start(const struct reader *reader, uint64_t *snapshot)
{
	if (reader_is_lost(reader))
		return false;
	for (size_t i = reader->counters.group_count; i--;)
		if (!reader_read_group(reader, i, snapshot))
			return false;
	return true;
}

static inline bool reader_read_end(const struct reader *reader, uint64_t *snapshot)
{
	if (reader_is_lost(reader))
		return false;
	for (size_t i = 0; i < reader->counters.group_count; i++)
		if (!reader_read_group(reader, i, snapshot))
			return false;
	return true;
}

/* A clock that costs a few instructions, where a page tells the processor's rate. */
struct quick_clock {
	uint32_t multiplier; /* 0: the monotonic clock */
	uint16_t shift;
};

struct quick_clock reader_clock(const struct reader *reader);

static inline uint64_t quick_clock_ns(struct quick_clock clock)
{
	return clock.multiplier ? ticks_to_ns(processor_ticks(), clock.multiplier, clock.shift)
	                        : monotonic_ns();
}
