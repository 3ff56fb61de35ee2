/* What one thread needs to measure its regions. */
#pragma once

#include "base/names.h"
#include "counter/scaler.h"
#include "lib/reader.h"
#include "lib/region_shm.h"

/* Each array of words here has the shape of a reading: see reading_words(). */

struct call {
	uint64_t *start;
	struct region_record *record;
	uint64_t *inner; /* the cost of the markers within it, so far */
	bool has_inner;
	bool spoiled; /* it has no counts */
};

/* A name that this thread has used. */
struct mark {
	struct named key;
	uint64_t depth;
	struct call call;   /* the outermost */
	struct mark *outer; /* while it is open */
	/* What its markers add to one of its calls, and to a region around that call. */
	uint64_t *own_cost, *whole_cost;
	unsigned calibrated_generation; /* the reader's, if all those costs are known; else 0 */
	/* Of the last rehearsal: the groups that are known, and how long the others had run. */
	unsigned generation;
	bool *known;
	uint64_t unknown_ns;
	uint64_t short_calls, short_ns; /* see weigh_call() */
};

/* One word in a rehearsal: in the call, and between two readings without and with it. */
struct calibration_word {
	uint64_t inside, without, with;
};

struct recorder {
	struct reader reader;
	struct names marks;
	struct mark *innermost;
	size_t wall, width; /* in a reading: the place of the wall time, and the number of words */
	uint64_t *now;
	struct call spare;     /* for calls that must cost the same as others, and count nowhere */
	struct scaler *scaler; /* for statistics; else NULL */
	struct mark root;      /* around all others */
	struct mark stage;     /* around a rehearsal */
	uint64_t *paused, *probes[3];
	struct calibration_word *least;
	struct arena arena;
	size_t slot;
	uint32_t owner;
	uint64_t calls_while_lost;
	struct recorder *forgotten_before;
};

/* NULL before the thread's first marker, and while the library is at work. */
extern _Thread_local struct recorder *this_recorder __attribute__((visibility("hidden")));

/* Makes this_recorder. False if nothing is measuring, or it cannot be made. */
bool recorder_start(void);
/* NULL on failure, which the report will tell of. */
struct mark *recorder_add_mark(struct recorder *recorder, const char *name);
/* A reading that belongs to no call. */
bool recorder_probe(struct recorder *recorder, uint64_t *words);
/* The counters could not be read: no call under way has counts. */
void recorder_lose_counters(struct recorder *recorder);
/* False if they stay lost for now. */
bool recorder_reopen(struct recorder *recorder);
/* In a forked child, which starts with no region open. */
void recorder_forget(void);
