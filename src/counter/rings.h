/* The kernel's ring buffers, drained into one stream of records in order of time. */
#pragma once

#include "base/arena.h"
#include "counter/record.h"

/* The record is valid only during the call. */
typedef void record_handler(void *context, const struct record *record);

struct ring_losses {
	uint64_t lost; /* the sum of the PERF_RECORD_LOST records */
	bool overflowed;
	bool was_full; /* and has had no record since, so that its loss is not yet reported */
};

struct ring_use {
	int fd;
	const void *owner; /* this and the tag go into each record */
	size_t tag;
	struct ring_losses *losses; /* several rings may share one */
};

struct rings {
	struct arena *arena;
	int fd; /* readable when a ring has passed its watermark */
	struct ring *rings;
	size_t ring_count;
	struct queued_record *entries; /* the batch being sorted */
	uint64_t *unwrapped;           /* a copy of a record that wraps round the end of its ring */
};

/* Every event that writes to a ring needs this, and so does the rest of its group. */
void rings_prepare(struct perf_event_attr *attr);
/* The size in bytes at which this many rings take half of the memory that may be locked. */
size_t ring_size_for(size_t expected_rings);

int rings_open(struct rings *rings, struct arena *arena);
/*
 * A ring buffer must have one writer at a time. That holds for one CPU, and for the exit records of
 * one event, which the kernel serialises. It fails with ENOMEM if that much cannot be locked.
 */
int rings_add(struct rings *rings, const struct ring_use *use, size_t bytes);
/* Unmaps all rings of that owner. */
void rings_remove(struct rings *rings, const void *owner);
/*
 * Hands over the records from before the call, or with `is_last` all of them. The rings are read
 * one after another, so a later record might come without an earlier one from another ring.
 */
void rings_drain(struct rings *rings, bool is_last, record_handler *handler, void *context);
/* Safe if it was never opened, with fd -1. */
void rings_close(struct rings *rings);
