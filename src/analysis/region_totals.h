/* Adds up the calls of named regions, by name and by thread, into rows of the table. */
#pragma once

#include "result/result.h"

struct caller {
	long id;
	const char *name; /* copied; the last one given stands */
	/*
	 * A new thread takes the slot of one that has ended, so there are as many slots as threads
	 * ever lived at once. A region's elapsed time is that of its busiest slot.
	 */
	size_t slot;
};

/* How one event varied from call to call. Zeroed is empty. */
struct call_stats {
	struct stats counts, rates;
};

/* Calls of one region by one thread. A call from within the same region is part of the outer. */
struct calls {
	uint64_t count, elapsed_ns;
	/* Each of these three has one element for each event, or is NULL if it is not known. */
	const struct scaled_count *counts;
	const struct call_stats *stats;
	const struct scaled_count *overhead; /* what was taken off each call */
	/* These are only for the notes, and are not in `count`. */
	uint64_t unfinished, stray_ends, recursive;
	uint64_t overlaps; /* markers of overlapping regions, whose cost is left in the counts */
};

struct region_options {
	bool per_thread; /* give each thread of a region its own row */
	bool statistics; /* show how the counts varied from call to call */
};

void call_stats_add(struct call_stats *stats, const struct scaled_count *count);

struct region_totals;

/* The result must have its columns. */
struct region_totals *region_totals_begin(struct result *result, struct region_options options);
/* The row of that region, which is made if it is new. Regions are shown in that order. */
struct row *region_totals_row(struct region_totals *totals, const char *name);
void region_totals_add(struct region_totals *totals, const char *name, const struct caller *caller,
                       const struct calls *calls);
/* Adds one call as it was measured, and takes off the overhead, which may be NULL. */
void region_totals_add_call(struct region_totals *totals, const char *name,
                            const struct caller *caller, uint64_t elapsed_ns,
                            const struct scaled_count *counts, const struct scaled_count *overhead);
/*
 * Puts the rows into the table, and returns the regions'. `access` says which events could be
 * opened on a thread, and `instrument` names the cause of the overhead: "the markers".
 */
struct rows region_totals_end(struct region_totals *totals, const struct access *access,
                              const char *instrument);
