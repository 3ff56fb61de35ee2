/* One thread's counters, read from user space where the kernel allows it. */
#pragma once

#include <stdatomic.h>

#include "lib/processor.h"

#include "lib/page.h"
#include "lib/reading.h"

/* A zeroed reader is closed. */
struct reader {
	struct mapped_group only_group; /* set if there is just one group and it is mapped */
	struct fast_clock clock;
	struct counters counters;
	size_t wall;                 /* its index in a reading */
	struct mapped_group *mapped; /* one per open group */
	bool has_unmapped_group;
	struct perf_event_mmap_page **held; /* the events that only a mapping keeps open */
	size_t held_count;
	/*
	 * The descriptors are checked before use if they were idle for longer than trusted_ticks.
	 * Both words lie in one page, which a region's first marker has already made writable.
	 */
	_Alignas(16) struct {
		uint64_t last_ticks, checks;
	} use;
	uint64_t trusted_ticks;
	bool is_on, is_other_thread; /* these say whether a check would be counted */
	uint64_t *check_cost;        /* for each word of a reading */
	atomic_bool lost; /* the host closed the descriptors, or this is a forked child */
	pid_t process;
	/*
	 * A group that is multiplexed out needs read(2), which is slower than a user-space read.
	 * Mixing the two would inflate its time off the PMU, and short intervals would be scaled up
	 * too far. With sticky_fallback, the first such read sets use_syscall for good.
	 */
	bool sticky_fallback, use_syscall;
	unsigned generation; /* incremented whenever the cost of a read changes */
	/*
	 * NULL unless the translator counts. While the reader is off, these are its counts. While
	 * it is on, they are the thread's counts less those.
	 */
	struct translator_counts *translated;
};

/* Call these three under guarded(). The counters open disabled. Close even if opening fails. */
int reader_open(struct reader *reader, const struct schedule *schedule);
void reader_close(struct reader *reader);
/* Measures the checks of the descriptors, and leaves them out of readings. Enable it first. */
void reader_exclude_checks(struct reader *reader);

/* Enables or disables the counters. The reader is lost if that fails. Preserves errno. */
void reader_switch(struct reader *reader, bool on);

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
