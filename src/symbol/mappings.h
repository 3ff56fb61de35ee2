/* The files that another process has mapped as code. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"

struct mapped_file {
	const char *path;
	uint64_t start, end;  /* of all its executable mappings */
	uint64_t offset;      /* of the first */
	const uint8_t *bytes; /* the whole file; NULL if it cannot be read */
	size_t size;
};

struct mapped_files {
	struct mapped_file *items;
	size_t count;
};

int mapped_files_open(struct arena *arena, pid_t process, struct mapped_files *files);
void mapped_files_close(const struct mapped_files *files);
