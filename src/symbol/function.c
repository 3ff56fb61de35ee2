/* Makes the records of functions, and the names that a report shows for them. */
#include "symbol/function.h"

#include <inttypes.h>
#include <string.h>

#include "symbol/demangle/demangle.h"
#include "symbol/jit.h"

enum { MAX_SYMBOL = 16384 };

struct function_record *function_add(struct function_pool *pool, const char *module,
                                     const char *symbol, uint64_t start)
{
	struct function_record *record = ARENA_NEW(&pool->arena, struct function_record, 1);

	record->function = (struct function){module, pool->count++};
	record->start = start;
	if (symbol && *symbol)
		record->symbol = arena_strndup(&pool->arena, symbol, strnlen(symbol, MAX_SYMBOL));
	return record;
}

static const char *make_name(struct arena *arena, const struct function_record *record)
{
	const char *module = record->function.module;
	const char *symbol = record->symbol;
	char plain[MAX_PLAIN_NAME];

	if (record->jit)
		return jit_describe(record->jit, record->start).symbol ?: module;
	if (!symbol && record->tables)
		symbol = code_tables_packed_symbol(record->tables, record->start);
	if (symbol) {
		plain_name(symbol, plain);
		return arena_format(arena, "%s%s", plain, record->is_plt_entry ? "@plt" : "");
	}
	if (record->start)
		return arena_format(arena, "%s+0x%" PRIx64, module, record->start);
	return *module == '[' ? module : arena_format(arena, "[%s]", module);
}

const char *function_short_name(struct function_pool *pool, struct function_record *record)
{
	if (!record->name)
		record->name = make_name(&pool->arena, record);
	return record->name;
}
