/* What one thread needs to measure its regions. */
#pragma once

#include "base/names.h"
#include "counter/scaler.h"
#include "lib/reader.h"
#include "lib/region_shm.h"

/* Every uint64_t array here has the layout of a reading: see reading_words(). */

/* A call in progress: the time between a region's begin and end markers. */
struct call {
	uint64_t *start;
	struct region_record *record;
	uint64_t *inner; /* the cost so far of the markers nested in it */
	bool has_inner;
	bool counts_lost; /* the counters could not be read, so it has only a time */
};

/* One thread's state for one region name. */
struct thread_region {
	struct named key;
	uint64_t depth;
	struct call call;            /* the outermost call, if the region is recursive */
	struct thread_region *outer; /* the enclosing region, while this one is open */
	/* What the markers add to one call of this region, and to the enclosing region. */
	uint64_t *self_cost, *outer_cost;
	unsigned calibrated_generation; /* the reader's generation if all costs are known; else 0 */
	/*
	 * From the last calibration: the reader's generation, the groups whose costs were measured,
	 * and how long the other groups had run.
	 */
	unsigned generation;
	bool *known;
	uint64_t uncalibrated_ns;
	uint64_t short_calls, short_ns; /* see equalise_short_call() */
	/* The record as an earlier thread in this slot left it, or the recorder's `no_calls`. */
	struct region_record *inherited;
	uint64_t checkpoints, checkpoint_call; /* how many there were in the call of that number */
};

/*
 * One word of a reading during calibration: its count inside an empty region, and between two
 * readings without and with that region between them.
 */
struct calibration_word {
	uint64_t inside, without, with;
};

struct recorder {
	struct reader reader;
	struct names regions;
	struct thread_region *innermost;
	size_t wall, width; /* a reading's index of the wall time, and its length in words */
	uint64_t *now;
	/* For recursive calls and calibration, which must do the usual work but record nothing. */
	struct call dummy_call;
	struct scaler *scaler;                 /* NULL unless each call is scaled */
	struct thread_region root;             /* encloses all other regions */
	struct thread_region calibration_root; /* encloses the calls made to calibrate */
	uint64_t *paused, *readings[3];
	struct calibration_word *minima;
	struct arena arena;
	size_t slot;
	uint32_t owner;
	uint64_t calls_while_lost;
	struct recorder *next_inherited;
	struct region_record *no_calls; /* all zeros */
	struct scaler *sums_scaler;     /* for pcount_region_read(); made on first use */
};

/* NULL before the thread's first marker, and while the library's own code runs. */
extern _Thread_local struct recorder *this_recorder __attribute__((visibility("hidden")));

/* Creates this_recorder. Returns false on failure, or if nothing is measuring. */
bool recorder_start(void);
/* Returns NULL on failure, and leaves the error for the report. */
struct thread_region *recorder_add_region(struct recorder *recorder, const char *name);
/* Like guarded(), but any markers in the host's malloc do nothing meanwhile. */
int guarded_without_markers(int (*work)(void *context), void *context);
/* Takes a reading that belongs to no call. */
bool recorder_read(struct recorder *recorder, uint64_t *words);
/* Call when a read fails. Every call in progress loses its counts. */
void recorder_lose_counters(struct recorder *recorder);
/* Tries to open lost counters again, and returns whether that worked. */
bool recorder_reopen(struct recorder *recorder);
