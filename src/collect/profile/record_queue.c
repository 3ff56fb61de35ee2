#include "collect/profile/record_queue.h"

#include <assert.h>
#include <stdlib.h>

#include "base/arena.h"

/* A batch holds any record, and is small enough for malloc to reuse it. */
enum { BATCH_WORDS = 12 << 10 };
/* The words before each record in a batch. */
enum { ENTRY_TIME, ENTRY_COUNTED, ENTRY_OWNER, ENTRY_TAG, ENTRY_RECORD };

struct record_batch {
	struct record_batch *next;
	size_t used;
	uint64_t words[BATCH_WORDS];
};

static size_t entry_words(size_t record_size)
{
	return ENTRY_RECORD + (record_size + 7) / 8;
}

void record_queue_init(struct record_queue *queue, record_consumer *consume, void *context)
{
	*queue = (struct record_queue){.consume = consume,
	                               .context = context,
	                               .lock = PTHREAD_MUTEX_INITIALIZER,
	                               .changed = PTHREAD_COND_INITIALIZER,
	                               .released_end = &queue->released};
}

void record_queue_add(struct record_queue *queue, const struct record *record, size_t size,
                      uint64_t counted_ns)
{
	struct perf_event_header header = *record->header;

	assert(size >= sizeof header + sizeof record->task && size <= header.size);
	if (queue->filling && queue->filling->used + entry_words(size) > BATCH_WORDS)
		record_queue_release(queue);
	if (!queue->filling) {
		queue->filling = reallocate(NULL, 1, sizeof *queue->filling);
		queue->filling->next = NULL;
		queue->filling->used = 0;
	}

	uint64_t *entry = queue->filling->words + queue->filling->used;

	entry[ENTRY_TIME] = record->time_ns;
	entry[ENTRY_COUNTED] = counted_ns;
	entry[ENTRY_OWNER] = (uintptr_t)record->owner;
	entry[ENTRY_TAG] = record->tag;
	header.size = (uint16_t)size;
	memcpy(entry + ENTRY_RECORD, &header, sizeof header);
	memcpy(entry + ENTRY_RECORD + 1, record->words, size - sizeof header);
	queue->filling->used += entry_words(size);
}

size_t record_queue_bytes(const struct record_queue *queue)
{
	return __atomic_load_n(&queue->bytes, __ATOMIC_RELAXED);
}

static void consume_batches(struct record_queue *queue, struct record_batch *batch)
{
	for (struct record_batch *next; batch; batch = next) {
		for (const uint64_t *entry = batch->words; entry < batch->words + batch->used;) {
			struct record record = record_decode((const void *)(entry + ENTRY_RECORD));

			record.time_ns = entry[ENTRY_TIME];
			record.owner = (const void *)(uintptr_t)entry[ENTRY_OWNER];
			record.tag = (size_t)entry[ENTRY_TAG];
			queue->consume(queue->context, &record, entry[ENTRY_COUNTED]);
			entry += entry_words(record.header->size);
		}
		next = batch->next;
		__atomic_fetch_sub(&queue->bytes, batch->used * 8, __ATOMIC_RELAXED);
		free(batch);
	}
}

/* Returns NULL only at the end. */
static struct record_batch *take_released(struct record_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	while (!queue->released && !queue->is_ending)
		pthread_cond_wait(&queue->changed, &queue->lock);

	struct record_batch *batches = queue->released;

	queue->released = NULL;
	queue->released_end = &queue->released;
	pthread_mutex_unlock(&queue->lock);
	return batches;
}

static void *consume_all(void *queue)
{
	for (struct record_batch *batches; (batches = take_released(queue));)
		consume_batches(queue, batches);
	return NULL;
}

void record_queue_release(struct record_queue *queue)
{
	struct record_batch *batch = queue->filling;

	if (!batch)
		return;
	queue->filling = NULL;
	__atomic_fetch_add(&queue->bytes, batch->used * 8, __ATOMIC_RELAXED);
	if (!queue->has_thread && !queue->is_ending)
		queue->has_thread = !pthread_create(&queue->thread, NULL, consume_all, queue);
	/* A limit on processes may leave no room for a thread. */
	if (!queue->has_thread) {
		consume_batches(queue, batch);
		return;
	}
	pthread_mutex_lock(&queue->lock);
	*queue->released_end = batch;
	queue->released_end = &batch->next;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->changed);
}

void record_queue_finish(struct record_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->is_ending = true;
	pthread_mutex_unlock(&queue->lock);
	if (queue->has_thread) {
		pthread_cond_signal(&queue->changed);
		pthread_join(queue->thread, NULL);
		queue->has_thread = false;
	}
	record_queue_release(queue);
}
