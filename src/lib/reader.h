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
	const struct open_group *syscall_group; /* set if one read(2) of it gives all the counts */
	struct perf_event_mmap_page **held;     /* the events that only a mapping keeps open */
	size_t held_count;
	/*
	 * The descriptors are checked before use if they were idle for longer than trusted_ns.
	 * Both words lie in one page, which a region's first marker has already made writable.
	 */
	_Alignas(16) struct {
		uint64_t last_ns, checks;
	} use;
	uint64_t trusted_ns;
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

/* Marks the reader as lost if a descriptor is no longer its own. */
__attribute__((cold)) void reader_check_descriptors(struct reader *reader);

/*
 * Checks the descriptors, unless they were used a moment ago. The kernel gives out the lowest free
 * number, so a host that closes all its descriptors must make that many again before it reaches
 * ours. Until it has had the time, a use of ours can only fail with EBADF.
 */
ALWAYS_INLINE bool may_use_descriptors(struct reader *reader, uint64_t now_ns)
{
	const uint64_t idle = now_ns - reader->use.last_ns;

	reader->use.last_ns = now_ns;
	if (UNLIKELY(idle > reader->trusted_ns))
		reader_check_descriptors(reader);
	return !reader_is_lost(reader);
}

ALWAYS_INLINE bool read_by_syscall(const struct open_group *group, uint64_t *words)
{
	const size_t size = group->words * sizeof *words;

	return processor_read(group->reader, words, size) == (long)size &&
	       words[WORD_COUNT] == group->words - WORD_VALUES;
}

/* Makes the counts and the wall time stand still during each check of the descriptors. */
ALWAYS_INLINE void subtract_checks(const struct reader *reader, uint64_t *snapshot,
                                   uint64_t *wall_ns)
{
	const uint64_t checks = reader->use.checks, *const cost = reader->check_cost;
	const size_t words = reader->counters.words;

	for (size_t i = WORD_VALUES; i < words; i++)
		snapshot[i] -= checks * cost[i];
	*wall_ns -= checks * cost[reader->wall];
}

/* Reads a lone mapped group from user space. Returns false if reader_read_kernel() is needed. */
ALWAYS_INLINE bool reader_read_pages(struct reader *reader, bool starting, uint64_t *snapshot,
                                     uint64_t *wall_ns)
{
	return reader->only_group.counters &&
	       pages_read(&reader->only_group, &reader->clock, starting, snapshot, wall_ns);
}

/*
 * Like reader_read_groups(), but makes the system call for a lone group inline, since each return
 * after a system call is mispredicted.
 */
ALWAYS_INLINE bool reader_read_kernel(struct reader *reader, bool starting, uint64_t *snapshot,
                                      uint64_t *wall_ns)
{
	if (!reader->syscall_group)
		return reader_read_groups(reader, starting, snapshot, wall_ns);
	*wall_ns = monotonic_ns();

	const bool read = may_use_descriptors(reader, *wall_ns) &&
	                  read_by_syscall(reader->syscall_group, snapshot);

	subtract_checks(reader, snapshot, wall_ns);
	if (UNLIKELY(!read))
		reader->use.last_ns = 0;
	return read;
}

ALWAYS_INLINE bool reader_read(struct reader *reader, bool starting, uint64_t *snapshot,
                               uint64_t *wall_ns)
{
	return reader_read_pages(reader, starting, snapshot, wall_ns) ||
	       reader_read_kernel(reader, starting, snapshot, wall_ns);
}
