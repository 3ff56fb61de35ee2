/* One thread's counters, read from user space where the kernel allows it. */
#pragma once

#include <stdatomic.h>

#include "lib/processor.h"

#include "lib/page.h"

/* A zeroed reader is closed. */
struct reader {
	struct mapped_group only_group; /* set if there is just one group and it is mapped */
	struct fast_clock clock;
	struct counters counters;
	struct mapped_group *mapped; /* one per open group */
	atomic_bool lost; /* the host closed the descriptors, or this is a forked child */
	pid_t process;
	/*
	 * A group that is multiplexed out needs read(2), which is slower than a user-space read.
	 * Mixing the two would inflate its time off the PMU, and short intervals would be scaled up
	 * too far. With sticky_fallback, the first such read sets use_syscall for good.
	 */
	bool sticky_fallback, use_syscall;
	unsigned generation; /* incremented whenever the cost of a read changes */
};

/* Call these under guarded(). The counters open disabled. Close even if opening fails. */
int reader_open(struct reader *reader, const struct schedule *schedule);
void reader_close(struct reader *reader);
/* Call in a forked child, where the inherited descriptors would still count the parent. */
void descriptors_close_all(void);

static inline bool reader_is_lost(const struct reader *reader)
{
	return atomic_load_explicit(&reader->lost, memory_order_relaxed);
}

/*
 * Reads all groups at the start or the end of an interval, in the order that scaler_measure()
 * expects. Preserves errno, and sets the wall time even on failure.
 */
bool reader_read_groups(struct reader *reader, bool starting, uint64_t *snapshot,
                        uint64_t *wall_ns);

/* The same, with an inline fast path for a single mapped group. */
ALWAYS_INLINE bool reader_read(struct reader *reader, bool starting, uint64_t *snapshot,
                               uint64_t *wall_ns)
{
	return (reader->only_group.counters &&
	        pages_read(&reader->only_group, &reader->clock, starting, snapshot, wall_ns)) ||
	       reader_read_groups(reader, starting, snapshot, wall_ns);
}
