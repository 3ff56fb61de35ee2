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
};

/* These two are for guarded work. The counters open stopped; close them also after a failure. */
int reader_open(struct reader *reader, struct plan *plan, uint64_t user_read_bits);
void reader_close(struct reader *reader);

static inline bool reader_is_lost(const struct reader *reader)
{
	return atomic_load_explicit(&reader->lost, memory_order_relaxed);
}

/*
 * Reads for the start or the end of a stretch, in the order that meter_measure() asks for. Another
 * thread than the counters' own must leave it to the kernel. Keeps errno. The wall time is given
 * even on failure.
 */
bool reader_read_groups(struct reader *reader, bool starting, bool by_kernel, uint64_t *snapshot,
                        uint64_t *wall_ns);

/* The same in the counters' own thread, and quicker. */
HOT bool reader_read(struct reader *reader, bool starting, uint64_t *snapshot, uint64_t *wall_ns)
{
	if (!reader->sole.counters)
		return reader_read_groups(reader, starting, false, snapshot, wall_ns);
	return pages_read(&reader->sole, &reader->clock, starting, snapshot, wall_ns) ||
	       reader_read_groups(reader, starting, true, snapshot, wall_ns);
}
