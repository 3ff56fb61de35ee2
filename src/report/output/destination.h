/* A file or standard stream that is written in whole lines, and not touched before the first. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

struct destination {
	const char *name;
	int fd;
	struct stat identity;
	bool borrowed; /* a standard stream */
	bool append;
	bool created;              /* by us */
	bool begun;                /* something has been written */
	struct write_queue *queue; /* may be NULL */
	int error; /* the errno of the first write that failed; nothing is written after it */
};

/* A NULL path is stderr, and "-" stdout. */
int destination_open(struct destination *destination, const char *path, bool append);
/* Writes to a descriptor that stays open afterwards. */
void destination_borrow(struct destination *destination, int fd, const char *name);
/* Whether it would overwrite what that file holds. */
bool destination_clobbers(const struct destination *destination, const struct stat *file);
/* Writes a part while the command runs. It never waits for a reader. */
void destination_write(struct destination *destination, const char *text, size_t length);
/* Writes the last part. If that is the only one, a file keeps what it held unless all fits. */
void destination_finish(struct destination *destination, const char *text, size_t length);
/* Removes a file that it created and could not fill. Fails if any write has. */
int destination_close(struct destination *destination);
