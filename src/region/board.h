/*
 * The memory in which marked threads keep their sums. It is shared with whoever reports them, so
 * finished calls outlive their process. As a System V segment that is removed at once, it needs no
 * descriptor and no path, and leaves nothing behind.
 */
#pragma once

#include <stdatomic.h>

#include "count/meter.h"
#include "region/parcel.h"
#include "result/stats.h"

/* Holds the board's address for the command of pcount -m. */
#define BOARD_VARIABLE "PCOUNT_MARKERS"

enum {
	BOARD_LANES = 1 << 16,
	BOARD_BUCKETS = 1 << 14,
	BOARD_TEXT_BYTES = 512,
	VERSION_BYTES = 32,
	REGION_NAME_BYTES = 256,
	THREAD_NAME_BYTES = 16,
};

/* One name in one lane; with per_thread, in one thread. Only that thread writes it. */
struct account {
	_Atomic uint64_t edition; /* 0 until it is named; odd while a call is being added */
	uint32_t next;            /* in its bucket, from 1 */
	uint32_t owner, lane;
	int32_t thread;
	char thread_name[THREAD_NAME_BYTES], name[REGION_NAME_BYTES];
	uint64_t calls, uncounted; /* the second are those of the first that have only a time */
	uint64_t unfinished, stray_ends, recursive;
	/* Two readings: the sums, and what is taken off each call. account_stats() follow. */
	_Alignas(16) uint64_t sums[];
};

/* What is to be measured; fixed before any thread joins. */
struct board_terms {
	size_t words, columns;
	uint64_t user_read_bits;
	bool statistics, per_thread;
};

struct board_memory {
	/* These three stay as they are in every version. */
	uint64_t token;
	char version[VERSION_BYTES], other_version[VERSION_BYTES];

	struct board_terms terms;
	_Atomic uint32_t lane_count, account_count, thread_count, next_suspect;
	_Atomic uint8_t calls_lost, troubled;
	_Atomic uint8_t reported; /* by the process that made the board */
	char trouble[BOARD_TEXT_BYTES];
	struct parcel plan;
	_Atomic uint64_t lanes[BOARD_LANES]; /* who holds each: see lib/lanes.c */
	_Atomic uint32_t buckets[BOARD_BUCKETS];
	_Alignas(64) char accounts[];
};

/* One process's view. Its sizes are private, so that no other process can falsify them. */
struct board {
	struct board_memory *memory;
	struct board_terms terms;
	size_t account_bytes, capacity;
	/* Only its maker has these: */
	const char *address;
	struct plan plan; /* with the refusals that only regions meet */
	struct meter *meter;
	size_t *group_at; /* for each word of a snapshot, where its group begins */
};

/*
 * Opens counters on this thread as a model of every thread's. The caller may close them at any
 * time, and must do so after a failure too.
 */
int board_create(struct arena *arena, const struct plan *plan, bool statistics, bool per_thread,
                 struct counters *model, struct board *board);
/* Gives -EPROTO for a board of another version, whose maker is told. */
int board_join(const char *address, struct board *board);
void board_close(struct board *board);

/* Leaves this thread's error message for the report, unless there is one already. */
void board_complain(const struct board *board);
/* Finds or adds the account that has the owner and name of `wanted`. NULL if the board is full. */
struct account *board_account(const struct board *board, const struct account *wanted);

static inline struct account *board_account_at(const struct board *board, size_t index)
{
	return (void *)(board->memory->accounts + index * board->account_bytes);
}

/* A reading is a snapshot and then the wall time, padded to a whole number of pairs. */
static inline size_t reading_words(const struct board_terms *terms)
{
	return terms->words / 2 * 2 + 2;
}

static inline uint64_t *account_overhead(const struct board_terms *terms, struct account *account)
{
	return account->sums + reading_words(terms);
}

/* One per column, if the terms ask for statistics. */
static inline struct stats *account_stats(const struct board_terms *terms, struct account *account)
{
	return (void *)(account->sums + 2 * reading_words(terms));
}
