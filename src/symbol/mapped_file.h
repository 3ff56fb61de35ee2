/*
 * Maps whole files for reading. If a file shrinks, what it lost reads as zeros, where a plain
 * mapping would raise SIGBUS. A zero always follows the last byte.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

/* A zeroed one is closed. */
struct mapped_file {
	const uint8_t *bytes;
	size_t size;
	bool is_copy;
};

/* What follows the last slash. */
const char *file_name_of(const char *path);
/* Returns a descriptor, or -1 for anything but a regular file. It never waits, as on a FIFO. */
int open_regular_file(const char *path, struct stat *status);

/* These return a closed file on failure. */
struct mapped_file mapped_file_of(int fd, size_t size);
/* The copy keeps no hold on the file. */
struct mapped_file mapped_file_copy(int fd, size_t size);
struct mapped_file mapped_file_open(const char *path);
/*
 * Gives back the pages of all mapped files, if this thread has read a few MiB since the last time.
 * The kernel maps them again as they are read, so every pointer stays valid.
 */
void mapped_files_trim(void);
void mapped_file_close(struct mapped_file *file);
