/*
 * The memory in which marked threads keep their sums. It is shared with whoever reports them, so
 * finished calls outlive their process. As a System V segment that is removed at once, it needs no
 * descriptor and no path, and leaves nothing behind.
 */
#pragma once

#include <stdatomic.h>

#include "counter/scaler.h"
#include "lib/parcel.h"
#include "result/stats.h"

/* Holds the board's address for the command of pcount -m. */
#define MARKERS_VARIABLE "PCOUNT_MARKERS"

enum {
	SHM_SLOTS = 1 << 16,
	SHM_BUCKETS = 1 << 14,
	SHM_TEXT_BYTES = 512,
	VERSION_BYTES = 32,
	REGION_NAME_BYTES = 256,
	THREAD_NAME_BYTES = 16,
};

/* One name in one lane; with per_thread, in one thread. Only that thread writes it. */
struct region_record {
	_Atomic uint64_t seq; /* 0 until it is named; odd while a call is being added */
	uint32_t next;        /* in its bucket, from 1 */
	uint32_t owner, slot;
	int32_t thread;
	char thread_name[THREAD_NAME_BYTES], name[REGION_NAME_BYTES];
	uint64_t calls, uncounted; /* the second are those of the first that have only a time */
	uint64_t unfinished, stray_ends, recursive;
	/* Two readings: the sums, and what is taken off each call. account_stats() follow. */
	_Alignas(16) uint64_t sums[];
};

/* What is to be measured; fixed before any thread joins. */
struct shm_settings {
	size_t words, columns;
	uint64_t user_read_bits;
	bool statistics, per_thread;
};

struct shm_contents {
	/* These three stay as they are in every version. */
	uint64_t token;
	char version[VERSION_BYTES], other_version[VERSION_BYTES];

	struct shm_settings terms;
	_Atomic uint32_t slot_count, record_count, thread_count, next_suspect;
	_Atomic uint8_t calls_lost, troubled;
	_Atomic uint8_t reported; /* by the process that made the board */
	char trouble[SHM_TEXT_BYTES];
	struct parcel plan;
	_Atomic uint64_t slots[SHM_SLOTS]; /* who holds each: see lib/thread_slots.c */
	_Atomic uint32_t buckets[SHM_BUCKETS];
	_Alignas(64) char records[];
};

/* One process's view. Its sizes are private, so that no other process can falsify them. */
struct region_shm {
	struct shm_contents *memory;
	struct shm_settings terms;
	size_t record_bytes, capacity;
	/* Only its maker has these: */
	const char *address;
	struct plan plan; /* with the refusals that only regions meet */
	struct scaler *scaler;
	size_t *group_at; /* for each word of a snapshot, where its group begins */
};

/*
 * Opens counters on this thread as a model of every thread's. The caller may close them at any
 * time, and must do so after a failure too.
 */
int shm_create(struct arena *arena, const struct plan *plan, bool statistics, bool per_thread,
               struct counters *model, struct region_shm *shm);
/* Gives -EPROTO for a board of another version, whose maker is told. */
int shm_join(const char *address, struct region_shm *shm);
void shm_close(struct region_shm *shm);

/* Leaves this thread's error message for the report, unless there is one already. */
void shm_save_error(const struct region_shm *shm);
/* Finds or adds the account that has the owner and name of `wanted`. NULL if the board is full. */
struct region_record *shm_record(const struct region_shm *shm, const struct region_record *wanted);

static inline struct region_record *shm_record_at(const struct region_shm *shm, size_t index)
{
	return (void *)(shm->memory->records + index * shm->record_bytes);
}

/* A reading is a snapshot and then the wall time, padded to a whole number of pairs. */
static inline size_t reading_words(const struct shm_settings *terms)
{
	return terms->words / 2 * 2 + 2;
}

static inline uint64_t *record_overhead(const struct shm_settings *terms,
                                        struct region_record *record)
{
	return record->sums + reading_words(terms);
}

/* One per column, if the terms ask for statistics. */
static inline struct stats *record_stats(const struct shm_settings *terms,
                                         struct region_record *record)
{
	return (void *)(record->sums + 2 * reading_words(terms));
}
