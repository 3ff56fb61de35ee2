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
	bool created; /* by us */
	bool begun;   /* something has been written */
	int error;    /* the errno of the first write that failed; nothing is written after it */
};

/* A NULL path is stderr, and "-" stdout. */
int destination_open(struct destination *destination, const char *path, bool append);
/* Whether it would overwrite what that file holds. */
bool destination_clobbers(const struct destination *destination, const struct stat *file);
void destination_write(struct destination *destination, const char *text, size_t length);
/* Removes a file that it created and never filled. Fails if any write has. */
int destination_close(struct destination *destination);
