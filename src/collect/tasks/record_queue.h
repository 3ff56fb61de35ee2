/*
 * Hands the records of ring buffers to a second thread, in order of time. Reading a large program's
 * symbols takes longer than a ring takes to fill, and must not delay the loop's deadlines either.
 */
#pragma once

#include <linux/perf_event.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct record_copy {
	struct record_copy *next;
	uint64_t time_ns;
	size_t size;                     /* of this copy, in bytes */
	struct perf_event_header header; /* as the kernel wrote it */
	uint64_t words[];
};

typedef void record_consumer(void *context, const struct record_copy *record);

struct record_queue {
	record_consumer *consume;
	void *context;
	struct record_copy *held, *last_added; /* not yet released, in order of time */
	size_t bytes;                          /* added and not yet consumed; atomic */
	pthread_t thread;
	bool has_thread;

	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t changed;
	struct record_copy *released, **released_end;
	bool is_ending;
};

void record_queue_init(struct record_queue *queue, record_consumer *consume, void *context);
/* Copies the header and that many bytes after it. It is fastest if times mostly rise. */
struct record_copy *record_queue_add(struct record_queue *queue,
                                     const struct perf_event_header *header, size_t size,
                                     uint64_t time_ns);
size_t record_queue_bytes(const struct record_queue *queue);
/* Lets the thread have the records up to that time. The first call starts the thread. */
void record_queue_release(struct record_queue *queue, uint64_t time_ns);
/* Returns when all records have been consumed. It may be called again. */
void record_queue_finish(struct record_queue *queue);
