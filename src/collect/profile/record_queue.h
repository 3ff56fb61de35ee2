/*
 * Hands copies of records to a second thread, in the order of adding. Reading a large program's
 * symbols takes longer than a ring takes to fill, and must not delay the loop's deadlines either.
 */
#pragma once

#include <pthread.h>

#include "counter/record.h"

/* `counted_ns` is the record's time since counting began, without its pauses. */
typedef void record_consumer(void *context, const struct record *record, uint64_t counted_ns);

struct record_queue {
	record_consumer *consume;
	void *context;
	struct record_batch *filling; /* not yet released */
	size_t bytes;                 /* released and not yet consumed; atomic */
	pthread_t thread;
	bool has_thread;

	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t changed;
	struct record_batch *released, **released_end;
	bool is_ending;
};

void record_queue_init(struct record_queue *queue, record_consumer *consume, void *context);
/* Copies the first `size` bytes of the record, with its header. The copy's header has that size. */
void record_queue_add(struct record_queue *queue, const struct record *record, size_t size,
                      uint64_t counted_ns);
size_t record_queue_bytes(const struct record_queue *queue);
/* Lets the thread have the records so far. The first call starts the thread. */
void record_queue_release(struct record_queue *queue);
/* Returns when all records have been consumed. It may be called again. */
void record_queue_finish(struct record_queue *queue);
