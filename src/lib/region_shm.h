/*
 * The shared memory in which threads add up their regions. The reporting process maps it too, so
 * finished calls survive the death of their process. It is a System V segment that is marked for
 * removal at once, so it needs no descriptor or path and leaves nothing behind.
 */
#pragma once

#include <stdatomic.h>

#include "analysis/region_totals.h"
#include "lib/reading.h"

/* pcount -m passes the segment's ID and token to the command in this variable. */
#define MARKERS_VARIABLE "PCOUNT_MARKERS"

enum {
	SHM_SLOTS = 1 << 16,
	SHM_BUCKETS = 1 << 14,
	SHM_TEXT_BYTES = 512,
	SHM_SCHEDULE_BYTES = 2 << 20,
	VERSION_BYTES = 32,
	REGION_NAME_BYTES = 256,
	THREAD_NAME_BYTES = 16,
};

/* The sums of one region in one slot, or with per_thread in one thread. It has a single writer. */
struct region_record {
	uint32_t next; /* the next record in the hash bucket, numbered from 1 */
	uint32_t owner, slot;
	int32_t thread;
	char thread_name[THREAD_NAME_BYTES], name[REGION_NAME_BYTES];
	uint64_t stray_ends, recursive, overlaps;
	uint64_t uncounted; /* the calls that have a time but no counts */
	/* What each call writes follows, in as few cache lines as possible. */
	_Atomic uint64_t seq;   /* a sequence lock: 0 until set up, and odd in an update */
	uint64_t calls, begins; /* the begins that are neither calls nor recursive are unfinished */
	/* Two readings, the sums and the overhead of one call, followed by record_stats(). */
	_Alignas(16) uint64_t sums[];
};

/* What is to be measured; fixed before any thread joins. */
struct shm_settings {
	size_t words, columns; /* `words` is the index of the wall time in a reading */
	struct region_options options;
	bool scales_calls; /* each call is scaled as it ends, for statistics or for bounds */
};

struct shm_contents {
	/* These three fields keep their layout in every version, so a mismatch can be found. */
	uint64_t token;
	char version[VERSION_BYTES], other_version[VERSION_BYTES];

	struct shm_settings settings;
	_Atomic uint32_t slot_count, record_count, thread_count, next_to_check;
	_Atomic uint8_t calls_lost, has_error;
	_Atomic uint8_t reported; /* set when the segment's creator has reported */
	char error[SHM_TEXT_BYTES];
	_Alignas(max_align_t) char schedule[SHM_SCHEDULE_BYTES];
	_Atomic uint64_t slots[SHM_SLOTS]; /* each slot's owner: see lib/thread_slots.c */
	_Atomic uint32_t buckets[SHM_BUCKETS];
	_Alignas(64) char records[];
};

/* One process's handle. It has its own copy of the sizes, which the program cannot corrupt. */
struct region_shm {
	struct shm_contents *memory;
	struct shm_settings settings;
	size_t record_bytes, capacity;
	/* Only its maker has these: */
	const char *address;
	struct counters model; /* the layout and the refusals that each thread's will have */
	struct scaler *scaler;
};

/* Opens the model on this thread. Close `shm` even after a failure. */
int shm_create(struct arena *arena, const struct schedule *schedule, struct region_options options,
               struct region_shm *shm);
/* Fails with -EPROTO if the segment's creator is another version, and tells the creator so. */
int shm_join(const char *address, struct region_shm *shm);
void shm_close(struct region_shm *shm);

/*
 * Adds the regions of the slots for which `taken` is true, or of all if it is NULL, to a result
 * that has the schedule's events. Nothing in the memory is trusted: the program may have
 * overwritten it.
 */
void shm_add_rows(const struct region_shm *shm, const bool *taken, struct result *result);

/* Saves this thread's error message for the report. Only the first error is kept. */
void shm_save_error(const struct region_shm *shm);
/* Finds or adds the record with the owner and name of `wanted`. NULL if there is no room. */
struct region_record *shm_record(const struct region_shm *shm, const struct region_record *wanted);

static inline struct region_record *shm_record_at(const struct region_shm *shm, size_t index)
{
	return (void *)(shm->memory->records + index * shm->record_bytes);
}

/* The length of a reading, padded to an even number of words. */
static inline size_t reading_words(const struct shm_settings *settings)
{
	return settings->words / 2 * 2 + 2;
}

static inline uint64_t *record_overhead(const struct shm_settings *settings,
                                        struct region_record *record)
{
	return record->sums + reading_words(settings);
}

/* One for each event, if the settings have scales_calls. */
static inline struct call_stats *record_stats(const struct shm_settings *settings,
                                              struct region_record *record)
{
	return (void *)(record->sums + 2 * reading_words(settings));
}
