/* A list of texts, and the thread that writes them one by one. */
#include "report/output/write_queue.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"

enum { MOST_WAITING_BYTES = 256 << 20 };

struct queued_text {
	struct queued_text *next;
	size_t length;
	char bytes[];
};

struct write_queue {
	int fd;
	pthread_t thread;
	pthread_mutex_t lock; /* of all below */
	pthread_cond_t changed;
	struct queued_text *first, *last;
	size_t waiting_bytes;
	bool is_closing;
	int error;
};

int write_all(int fd, const char *text, size_t length)
{
	while (length) {
		const ssize_t written = write(fd, text, length);

		if (written >= 0) {
			text += written;
			length -= (size_t)written;
		} else if (errno == EAGAIN) { /* the command made a shared stream non-blocking */
			poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
		} else if (errno != EINTR) {
			return errno;
		}
	}
	return 0;
}

/* Records how the last write went, and waits for the next text. NULL once the queue is closed. */
static struct queued_text *take_next(struct write_queue *queue, int error)
{
	pthread_mutex_lock(&queue->lock);
	queue->error = queue->error ?: error;
	while (!queue->first && !queue->is_closing)
		pthread_cond_wait(&queue->changed, &queue->lock);

	struct queued_text *text = queue->first;

	if (text) {
		queue->first = text->next;
		queue->waiting_bytes -= text->length;
	}
	pthread_mutex_unlock(&queue->lock);
	return text;
}

static void *write_texts(void *context)
{
	struct write_queue *queue = context;
	int error = 0;

	for (struct queued_text *text; (text = take_next(queue, error)); free(text))
		error = error ?: write_all(queue->fd, text->bytes, text->length);
	return NULL;
}

struct write_queue *write_queue_open(int fd)
{
	struct write_queue *queue = allocate_zeroed(1, sizeof *queue);

	*queue = (struct write_queue){
		.fd = fd, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
	if (!pthread_create(&queue->thread, NULL, write_texts, queue))
		return queue;
	free(queue);
	return NULL;
}

int write_queue_add(struct write_queue *queue, const char *bytes, size_t length)
{
	struct queued_text *text = reallocate(NULL, 1, sizeof *text + length);

	*text = (struct queued_text){.length = length};
	memcpy(text->bytes, bytes, length);
	pthread_mutex_lock(&queue->lock);
	*(queue->first ? &queue->last->next : &queue->first) = text;
	queue->last = text;
	queue->waiting_bytes += length;
	if (queue->waiting_bytes > MOST_WAITING_BYTES && !queue->error)
		queue->error = ENOBUFS;

	const int error = queue->error;

	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->changed);
	return error;
}

int write_queue_close(struct write_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->is_closing = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->changed);
	pthread_join(queue->thread, NULL);

	const int error = queue->error;

	free(queue);
	return error;
}
