/* Sums the calls of named regions, by name and by thread, into a result's regions. */
#pragma once

#include "counter/plan.h"
#include "result/result.h"

struct region_totals;

struct caller {
	long id;
	const char *name; /* copied; the last one given stands */
	/*
	 * A thread takes over the lane of one that has ended, so there are as many lanes as threads
	 * ever lived at once. A region's elapsed time is that of its longest lane.
	 */
	size_t slot;
};

/* Calls of one region by one thread. A call from within the same region is part of the outer. */
struct calls {
	uint64_t count, elapsed_ns;
	const struct scaled_count *counts; /* one per column; NULL if nothing was counted */
	const struct stats *stats;         /* over the calls, one per column; may be NULL */
	const struct scaled_count
		*overhead; /* what was taken off each call, per column; may be NULL */
	/* These are only for the notes, and are not in `count`. */
	uint64_t unfinished, stray_ends, recursive;
};

/* With `statistics`, ledger_add_call() keeps them. */
struct region_totals *region_totals_make(struct arena *arena, size_t column_count, bool per_thread,
                                         bool statistics);
/* Regions are reported in the order in which they are first named. Zeroed calls only name one. */
void region_totals_add(struct region_totals *totals, const char *name, const struct caller *caller,
                       const struct calls *calls);
/* One finished call, as measured. Takes the overhead off, unless that is NULL. */
void region_totals_add_call(struct region_totals *totals, const char *region,
                            const struct caller *caller, uint64_t elapsed_ns,
                            const struct scaled_count *counts, const struct scaled_count *overhead);
/* Makes a count no better than this status. NULL is every region and NO_INDEX every column. */
void region_totals_mark(struct region_totals *totals, const char *region, size_t column,
                        enum status status);
/* A refusal holds for the regions even where the whole run's count has another source. */
void region_totals_mark_refusals(struct region_totals *totals, const struct access *access);
/*
 * Appends the regions to a result that has its columns, with notes on unbalanced calls and on the
 * overhead taken off. `instrument` names the cause of that overhead: "the markers".
 */
void region_totals_fold(const struct region_totals *totals, const char *instrument,
                        struct result *result);
