/* The kernel's ring buffers, drained into one stream of records in order of time. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

/* `words` is the record after its header. `tag` comes from the ring_use. */
typedef void record_handler(void *context, size_t tag, uint32_t type, const uint64_t *words,
                            uint64_t time_ns);

struct ring_use {
	int fd;
	record_handler *handler;
	void *context;
	size_t tag;
};

struct rings {
	struct arena *arena;
	int fd; /* readable when a ring is half full */
	struct ring *rings;
	size_t ring_count, pages;
	uint64_t lost; /* the sum of the PERF_RECORD_LOST records */
	bool overflowed, throttled;
	/* The batch being sorted: */
	struct queued_record *entries;
	uint64_t *words;
};

/* Every event that writes to a ring needs this, and so does the rest of its group. */
void rings_prepare(struct perf_event_attr *attr);

int rings_open(struct rings *rings, struct arena *arena, size_t expected_rings);
/* Sizes the rings that are added from now on, so that this many take half of what may be locked. */
void rings_expect(struct rings *rings, size_t expected_rings);
/*
 * A ring buffer must have one writer at a time. That holds for one CPU, and for the exit records of
 * one event, which the kernel serialises. The ring that was added last is drained first.
 */
int rings_add(struct rings *rings, const struct ring_use *use);
void rings_drain(struct rings *rings);
/* Ring after ring, and without copying. It is for large records, of which little is read. */
void rings_drain_unsorted(struct rings *rings);
/* Safe if it was never opened, with fd -1. */
void rings_close(struct rings *rings);
