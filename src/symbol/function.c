/* Makes a function's name from its symbol, or else from its module and address. */
#include "symbol/function.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "symbol/demangle/demangle.h"
#include "symbol/jit.h"
#include "symbol/module.h"

enum { MAX_SYMBOL = 16384 };

struct function *function_add(struct function_pool *pool, const char *module_name,
                              const char *symbol, uint64_t start)
{
	struct function *function = ARENA_NEW(&pool->arena, struct function, 1);

	function->module_name = module_name;
	function->start = start;
	if (symbol && *symbol)
		function->symbol = arena_strndup(&pool->arena, symbol, strnlen(symbol, MAX_SYMBOL));
	return function;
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

static const char *make_name(struct arena *arena, const struct function *function)
{
	const char *module = function->module_name;
	const char *symbol = function->symbol;
	char plain[MAX_PLAIN_NAME];

	if (function->jit)
		return without_class_address(
			arena, jit_describe(function->jit, function->start).symbol ?: module);
	if (!symbol && function->module && function->module->tables)
		symbol = code_tables_packed_symbol(function->module->tables, function->start);
	if (symbol) {
		plain_name(symbol, plain);
		return arena_format(arena, "%s%s", plain, function->is_plt_entry ? "@plt" : "");
	}
	if (function->start)
		return arena_format(arena, "%s+0x%" PRIx64, module, function->start);
	return *module == '[' ? module : arena_format(arena, "[%s]", module);
}

const char *function_short_name(struct function_pool *pool, struct function *function)
{
	if (!function->name)
		function->name = make_name(&pool->arena, function);
	return function->name;
}

/* Stops at a version or a clone's suffix. Rust's names may have other dots before their hash. */
static size_t mangled_length(const char *symbol)
{
	const char *rust_hash = NULL;

	for (const char *at = symbol; (at = strstr(at, "17h")); at++)
		if (strspn(at + 3, "0123456789abcdef") == 16 && at[19] == 'E')
			rust_hash = at;

	const char *from = rust_hash ?: symbol;

	return (size_t)(from - symbol) + strcspn(from, ".@");
}

const char *function_identity(struct function_pool *pool, struct function *function)
{
	const char *symbol = function->symbol;

	if (function->identity || !symbol || function->is_plt_entry)
		return function->identity;
	if (starts_with(symbol, "_Z") || starts_with(symbol, "_R"))
		function->identity = arena_strndup(&pool->arena, symbol, mangled_length(symbol));
	return function->identity;
}
