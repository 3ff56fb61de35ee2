/* Makes the records of functions, and the names that a report shows for them. */
#include "symbol/function.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "symbol/demangle/demangle.h"
#include "symbol/jit.h"
#include "symbol/module.h"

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

/* Java names the class of a lambda by an address that differs in each run: A$$Lambda/0x7f10.run. */
static const char *without_class_address(struct arena *arena, const char *name)
{
	static const char digits[] = "0123456789abcdef";
	const char *lambda = strstr(name, "$Lambda"),
		   *address = lambda ? strstr(lambda, "0x") : NULL;

	if (!address || !strchr("/.+", address[-1]))
		return name;
	return without_class_address(arena,
	                             arena_format(arena, "%.*s%s", (int)(address - 1 - name), name,
	                                          address + 2 + strspn(address + 2, digits)));
}

static const char *make_name(struct arena *arena, const struct function_record *record)
{
	const char *module = record->function.module;
	const char *symbol = record->symbol;
	char plain[MAX_PLAIN_NAME];

	if (record->jit)
		return without_class_address(arena, jit_describe(record->jit, record->start).symbol
		                                            ?: module);
	if (!symbol && record->module && record->module->tables)
		symbol = code_tables_packed_symbol(record->module->tables, record->start);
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

/* A mangled name ends where a version or a clone's suffix begins. Rust's may have dots before that.
 */
static size_t mangled_length(const char *symbol)
{
	const char *rust_hash = NULL;

	for (const char *at = symbol; (at = strstr(at, "17h")); at++)
		if (strspn(at + 3, "0123456789abcdef") == 16 && at[19] == 'E')
			rust_hash = at;

	const char *from = rust_hash ?: symbol;

	return (size_t)(from - symbol) + strcspn(from, ".@");
}

const char *function_identity(struct function_pool *pool, struct function_record *record)
{
	const char *symbol = record->symbol;

	if (record->identity || !symbol || record->is_plt_entry)
		return record->identity;
	if (starts_with(symbol, "_Z") || starts_with(symbol, "_R"))
		record->identity = arena_strndup(&pool->arena, symbol, mangled_length(symbol));
	return record->identity;
}
