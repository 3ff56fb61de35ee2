/* What this folder keeps about each function, behind the part that processes.h shows. */
#pragma once

#include "base/arena.h"
#include "symbol/processes.h"

struct function_record {
	struct function function;
	const char *symbol; /* a copy, since the file may change; NULL if there is none */
	const char *name;   /* NULL until it is first needed */
	uint64_t start;     /* 0 if it is not known */
	bool is_plt_entry;
	struct code_tables *tables; /* of its file, or NULL */
	/* These two stand for one address or offset, in `start`, whose symbol is looked up later.
	 */
	bool awaits_kallsyms;
	struct jit *jit;
	struct perf_map *awaited_map;
};

struct function_pool {
	struct arena arena;
	size_t count;
};

/* `symbol` may be NULL. `module` must last as long as the pool. */
struct function_record *function_add(struct function_pool *pool, const char *module,
                                     const char *symbol, uint64_t start);
const char *function_short_name(struct function_pool *pool, struct function_record *record);
