/*
 * Names the kernel's functions from /proc/kallsyms. The kernel takes some 50 ms to print that file,
 * so a thread reads it while the command runs. Addresses that come before then are named last.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/number_map.h"
#include "symbol/function.h"
#include "symbol/symbol_index.h"

/* The file's symbols, which many runs can share. A zeroed one is ready, and has read nothing. */
struct kallsyms {
	struct arena arena;
	const char *path; /* NULL for /proc/kallsyms */
	pthread_t reader;
	bool has_reader;
	atomic_bool is_read; /* until then, the arena and the fields below are the reader's */
	struct symbol_index index;
	char *names;
	size_t names_size;
};

void kallsyms_close(struct kallsyms *kallsyms);

/* The kernel's functions in one run. Set the first three fields, and zero the rest. */
struct kernel_functions {
	struct function_pool *pool;
	struct kallsyms *kallsyms;
	size_t lookups_to_wait;     /* the file is not read for fewer */
	struct number_map by_start; /* 0 stands for all code with no symbol */
	struct number_map unnamed;  /* by address */
};

const struct function *kernel_function(struct kernel_functions *kernel, uint64_t address);
/* Waits for the file, and gives its symbol to a function that awaits it. */
void kernel_function_resolve(struct kernel_functions *kernel, struct function *function);
void kernel_functions_free(struct kernel_functions *kernel);
