/* Reads /proc/self/maps, which is slow. */
#pragma once

#include <linux/limits.h>

#include "translate/runtime/thread.h"

struct mapping {
	struct range range;
	uint64_t offset, inode;
	const char *path; /* within the line; empty for anonymous memory */
	char line[PATH_MAX + 128];
};

/*
 * Reads each mapping into `mapping`, until `visit` returns true. Returns 0 if it did, -ESRCH if it
 * never did, and another error if the file cannot be opened.
 */
long visit_mappings(struct mapping *mapping, bool (*visit)(const struct mapping *, uint64_t key),
                    uint64_t key);
bool find_mapping(uint64_t address, struct mapping *mapping);
