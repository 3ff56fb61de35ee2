/*
 * Names the kernel's functions from /proc/kallsyms. The kernel takes some 50 ms to print that file,
 * and a pause so long would lose samples. So each lookup reads a little of it, and addresses that
 * come before it is all read are named afterwards. A run that barely enters the kernel is not
 * worth that time, and gets no names.
 */
#pragma once

#include <stdio.h>

#include "base/number_map.h"
#include "symbol/function.h"
#include "symbol/symbol_index.h"

/* About ten samples' worth of frames. */
enum { MIN_KERNEL_LOOKUPS = 100 };

struct kallsyms {
	struct function_pool *pool;
	const char *path;
	FILE *file;
	size_t lookup_count;
	bool is_read;
	struct symbol_index index;
	char *names;
	size_t names_size;
	struct number_map functions; /* by start; 0 stands for all code with no symbol */
	struct number_map early;     /* by address */
};

/* Set `pool` and `path`, and zero the rest, before the first call. */
const struct function *kallsyms_function(struct kallsyms *kallsyms, uint64_t address);
/* Reads the rest of the file, and gives its symbol to a record that awaits it. */
void kallsyms_resolve(struct kallsyms *kallsyms, struct function_record *record);
void kallsyms_close(struct kallsyms *kallsyms);
