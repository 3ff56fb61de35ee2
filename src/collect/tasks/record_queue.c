#include "collect/tasks/record_queue.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

void record_queue_init(struct record_queue *queue, record_consumer *consume, void *context)
{
	*queue = (struct record_queue){.consume = consume,
	                               .context = context,
	                               .lock = PTHREAD_MUTEX_INITIALIZER,
	                               .changed = PTHREAD_COND_INITIALIZER,
	                               .released_end = &queue->released};
}

struct record_copy *record_queue_add(struct record_queue *queue,
                                     const struct perf_event_header *header, size_t size,
                                     uint64_t time_ns)
{
	struct record_copy *record = malloc(sizeof *record + size), *last = queue->last_added;
	struct record_copy **link = last && last->time_ns <= time_ns ? &last->next : &queue->held;

	if (!record)
		out_of_memory();
	while (*link && (*link)->time_ns <= time_ns)
		link = &(*link)->next;
	*record = (struct record_copy){*link, time_ns, sizeof *record + size, *header};
	memcpy(record->words, header + 1, size);
	__atomic_fetch_add(&queue->bytes, record->size, __ATOMIC_RELAXED);
	return queue->last_added = *link = record;
}

size_t record_queue_bytes(const struct record_queue *queue)
{
	return __atomic_load_n(&queue->bytes, __ATOMIC_RELAXED);
}

static void consume_list(struct record_queue *queue, struct record_copy *record)
{
	for (struct record_copy *next; record; record = next) {
		next = record->next;
		queue->consume(queue->context, record);
		__atomic_fetch_sub(&queue->bytes, record->size, __ATOMIC_RELAXED);
		free(record);
	}
}

/* Returns NULL only at the end. */
static struct record_copy *take_released(struct record_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	while (!queue->released && !queue->is_ending)
		pthread_cond_wait(&queue->changed, &queue->lock);

	struct record_copy *records = queue->released;

	queue->released = NULL;
	queue->released_end = &queue->released;
	pthread_mutex_unlock(&queue->lock);
	return records;
}

static void *consume_all(void *queue)
{
	for (struct record_copy *records; (records = take_released(queue));)
		consume_list(queue, records);
	return NULL;
}

void record_queue_release(struct record_queue *queue, uint64_t time_ns)
{
	struct record_copy *first = queue->held, **end = &first;

	while (*end && (*end)->time_ns <= time_ns)
		end = &(*end)->next;
	if (end == &first)
		return;
	queue->held = *end;
	queue->last_added = *end = NULL;
	queue->has_thread =
		queue->has_thread || !pthread_create(&queue->thread, NULL, consume_all, queue);
	/* A limit on processes may leave no room for a thread. */
	if (!queue->has_thread) {
		consume_list(queue, first);
		return;
	}
	pthread_mutex_lock(&queue->lock);
	*queue->released_end = first;
	queue->released_end = end;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->changed);
}

void record_queue_finish(struct record_queue *queue)
{
	if (queue->has_thread) {
		pthread_mutex_lock(&queue->lock);
		queue->is_ending = true;
		pthread_mutex_unlock(&queue->lock);
		pthread_cond_signal(&queue->changed);
		pthread_join(queue->thread, NULL);
		queue->has_thread = false;
	}
	consume_list(queue, queue->held);
	queue->held = queue->last_added = NULL;
}
