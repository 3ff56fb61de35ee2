/* What is kept about each function that has been seen, and the names that a report shows for it. */
#pragma once

#include "base/arena.h"
#include "symbol/processes.h"

struct function {
	const char *module_name;     /* "libc.so.6", "[vdso]", "[kernel]", "[jit]" or "[unknown]" */
	struct module *module;       /* NULL unless it is in a file */
	const char *symbol;          /* a copy, since the file may change; NULL if there is none */
	const char *name, *identity; /* NULL until they are first needed */
	uint64_t start;              /* 0 if it is not known */
	bool is_plt_entry;
	/* With these two, `start` is one address or offset, whose symbol is looked up later. */
	bool awaits_kallsyms;
	struct jit *jit;
};

struct function_pool {
	struct arena arena;
	struct timespec started; /* files that changed since then may be the command's own */
	size_t copied_bytes;     /* of such files, and of those on other file systems */
};

/* `symbol` may be NULL. `module_name` must last as long as the pool. */
struct function *function_add(struct function_pool *pool, const char *module_name,
                              const char *symbol, uint64_t start);
const char *function_short_name(struct function_pool *pool, struct function *function);
/* See code_names.symbol. */
const char *function_identity(struct function_pool *pool, struct function *function);
