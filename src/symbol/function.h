/* What this folder keeps about each function, behind the part that processes.h shows. */
#pragma once

#include "base/arena.h"
#include "symbol/processes.h"

struct function_record {
	struct function function;
	const char *symbol;   /* a copy, since the file may change; NULL if there is none */
	const char *name;     /* NULL until it is first needed */
	const char *identity; /* the same */
	uint64_t start;       /* 0 if it is not known */
	bool is_plt_entry;
	struct module *module; /* NULL unless it is in a file */
	/* With these two, `start` is one address or offset, whose symbol is looked up later. */
	bool awaits_kallsyms;
	struct jit *jit;
};

struct function_pool {
	struct arena arena;
	size_t count;
	struct timespec started; /* files that changed since then may be the command's own */
	size_t copied_bytes;     /* of such files, and of those on other file systems */
};

/* `symbol` may be NULL. `module` must last as long as the pool. */
struct function_record *function_add(struct function_pool *pool, const char *module,
                                     const char *symbol, uint64_t start);
const char *function_short_name(struct function_pool *pool, struct function_record *record);
/* See code_names.symbol. */
const char *function_identity(struct function_pool *pool, struct function_record *record);
