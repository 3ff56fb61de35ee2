/*
 * Writes to a pipe, socket or terminal from a thread of its own, so that a slow reader never holds
 * up the measurement. The stream cannot be made non-blocking, since the command may share it.
 */
#pragma once

#include <stddef.h>

struct write_queue;

/* NULL if no thread can be started. */
struct write_queue *write_queue_open(int fd);
/* These two return the errno of the first write that has failed, or 0. */
int write_queue_add(struct write_queue *queue, const char *bytes, size_t length);
/* Waits until all is written. */
int write_queue_close(struct write_queue *queue);

/* Blocks until all is written, in one call if it can. Returns an errno, or 0. */
int write_all(int fd, const char *text, size_t length);
