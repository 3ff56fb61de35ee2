/* One thread's counters, read from user space where the kernel allows it. */
#pragma once

#include <stdatomic.h>

#include "lib/processor.h"

#include "lib/page.h"

/* Zeroed is closed. */
struct reader {
	struct mapped_group sole; /* the only group, if there is just one and it is mapped */
	struct quick_clock clock;
	struct counters counters;
	struct mapped_group *mapped; /* one per open group */
	atomic_bool lost;            /* the descriptors are gone, or count another process */
	pid_t process;
	/*
	 * A group that waits for a counter must be read by the kernel. If that were slower than
	 * while it runs, short stretches would seem to wait longer than they do, and be scaled up
	 * too far. So a steady reader that falls back once leaves all reading to the kernel.
	 */
	bool steady, by_kernel;
	unsigned generation; /* changes with the cost of a reading */
};

/* These two are for guarded work. The counters open stopped; close them also after a failure. */
int reader_open(struct reader *reader, struct plan *plan, uint64_t user_read_bits);
void reader_close(struct reader *reader);

static inline bool reader_is_lost(const struct reader *reader)
{
	return atomic_load_explicit(&reader->lost, memory_order_relaxed);
}

/*
 * Reads for the start or the end of a stretch, in the order that meter_measure() asks for. Keeps
 * errno. The wall time is given even on failure.
 */
bool reader_read_groups(struct reader *reader, bool starting, uint64_t *snapshot,
                        uint64_t *wall_ns);

/* The same, and quicker where it can be. */
HOT bool reader_read(struct reader *reader, bool starting, uint64_t *snapshot, uint64_t *wall_ns)
{
	return (reader->sole.counters &&
	        pages_read(&reader->sole, &reader->clock, starting, snapshot, wall_ns)) ||
	       reader_read_groups(reader, starting, snapshot, wall_ns);
}
