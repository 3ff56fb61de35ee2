/*
 * Finds and names the inlined calls at an address (section 3.3.8). One pass over a unit lists its
 * functions. A function's inlined calls are read only when an address falls in it.
 */
#include "base/text.h"
#include "symbol/demangle/demangle.h"
#include "symbol/dwarf/unit.h"

enum {
	DW_TAG_lexical_block = 0x0b,
	DW_TAG_inlined_subroutine = 0x1d,
	DW_TAG_subprogram = 0x2e,
	DW_TAG_namespace = 0x39,
};
enum { MAX_NESTING = 1024, MAX_REFERENCES = 32 };

static bool has(const struct abbreviation *abbreviation, enum attribute attribute)
{
	return abbreviation->attributes & 1U << attribute;
}

static struct cursor entries_from(const struct unit *unit, uint64_t offset, uint64_t end)
{
	return section_read(&unit->file->sections[DEBUG_INFO], offset, end - offset);
}

/* `path` has the offsets of the entries from the root down. The root is nobody's parent. */
static void remember_parents(struct number_map *parents, const uint64_t *path, size_t depth)
{
	for (; depth > 1 && !number_map_get(parents, path[depth]); depth--)
		number_map_put(parents, path[depth], (void *)(uintptr_t)path[depth - 1]);
}

/* Also remembers the scopes of functions that have no symbol, such as gcc's lambdas. */
static void list_functions(struct unit *unit)
{
	if (unit->has_functions)
		return;
	unit->has_functions = true;

	struct cursor cursor = entries_from(unit, unit->first_entry, unit->end);
	uint64_t path[MAX_NESTING];
	struct entry entry;
	size_t depth = 0;

	do {
		path[depth] = cursor.at;

		const struct abbreviation *abbreviation = read_abbreviation(unit, &cursor);

		if (!abbreviation) {
			depth--;
			continue;
		}

		const bool is_function =
			abbreviation->tag == DW_TAG_subprogram &&
			(has(abbreviation, AT_LOW_PC) || has(abbreviation, AT_RANGES));

		read_values(unit, &cursor, abbreviation, is_function ? &entry : NULL);
		if (is_function)
			range_index_add_entry(&unit->functions, unit, &entry, path[depth]);
		if (abbreviation->tag == DW_TAG_subprogram && has(abbreviation, AT_NAME) &&
		    !has(abbreviation, AT_LINKAGE_NAME))
			remember_parents(&unit->file->parents, path, depth);
		depth += abbreviation->has_children;
	} while (depth && depth < MAX_NESTING && !cursor.failed);
}

/* The calls that were inlined in one function, each before those that it makes. */
struct inlined_calls {
	const struct inlined_call **items;
	size_t count;
	struct range_index ranges;
};

static const struct inlined_call *add_call(const struct unit *unit, struct inlined_calls *calls,
                                           const struct entry *entry,
                                           const struct inlined_call *caller)
{
	struct arena *arena = &unit->file->arena;
	const struct inlined_call call = {caller, entry->values[AT_ORIGIN],
	                                  (uint32_t)entry->values[AT_CALL_FILE].number,
	                                  (uint32_t)entry->values[AT_CALL_LINE].number};

	range_index_add_entry(&calls->ranges, unit, entry, calls->count);
	return *ARENA_PUSH(arena, calls->items, calls->count) =
	               arena_copy(arena, &call, 1, sizeof call);
}

static struct inlined_calls *read_inlined_calls(const struct unit *unit, uint64_t function)
{
	struct inlined_calls *calls = ARENA_NEW(&unit->file->arena, struct inlined_calls, 1);
	struct cursor cursor = entries_from(unit, function, unit->end);
	const struct inlined_call *callers[MAX_NESTING + 1] = {NULL};
	struct entry entry;
	size_t depth = 0;

	do {
		const struct abbreviation *abbreviation = read_abbreviation(unit, &cursor);

		if (!abbreviation) {
			depth--;
			continue;
		}

		const bool is_call = abbreviation->tag == DW_TAG_inlined_subroutine;

		read_values(unit, &cursor, abbreviation, is_call ? &entry : NULL);
		callers[depth + 1] =
			is_call ? add_call(unit, calls, &entry, callers[depth]) : callers[depth];
		depth += abbreviation->has_children;
	} while (depth && depth < MAX_NESTING && !cursor.failed);
	return calls;
}

const struct inlined_call *unit_inlined_call(struct unit *unit, uint64_t address)
{
	uint64_t function, index;

	list_functions(unit);
	if (!range_index_find(&unit->functions, address, &function))
		return NULL;

	struct inlined_calls *calls = number_map_get(&unit->file->inlined_calls, function);

	if (!calls) {
		calls = read_inlined_calls(unit, function);
		number_map_put(&unit->file->inlined_calls, function, calls);
	}
	return range_index_find(&calls->ranges, address, &index) ? calls->items[index] : NULL;
}

/* Cuts off template arguments, as the names from symbols have none. */
static char *without_arguments(char *name)
{
	char *rest = name;

	if (starts_with(name, "operator<"))
		rest += strlen("operator") + strspn(name + strlen("operator"), "<");
	rest[strcspn(rest, "<")] = '\0';
	return trim(name);
}

/* Returns NULL for an entry that adds nothing to the names inside it. */
static const char *own_name(const struct unit *unit, const struct entry *entry)
{
	char *name = value_text(unit, entry->values[AT_NAME], DEBUG_INFO);
	const uint64_t line = entry->values[AT_DECL_LINE].number;

	if (name && *without_arguments(name))
		return name;
	if (entry->tag == DW_TAG_lexical_block || entry->tag == DW_TAG_subprogram)
		return NULL;
	if (entry->tag == DW_TAG_namespace)
		return "(anonymous namespace)";
	/* A class with methods and no name is nearly always a lambda's. */
	return line ? arena_format(&unit->file->arena, "{lambda at line %ju}", (uintmax_t)line)
	            : "{lambda}";
}

static const char *symbol_at(struct unit *unit, uint64_t offset, int *references_left);

static const char *scoped_name(struct unit *unit, uint64_t offset, const char *name,
                               int *references_left)
{
	list_functions(unit);

	const uint64_t parent = (uintptr_t)number_map_get(&unit->file->parents, offset);
	const char *scope = parent ? symbol_at(unit, parent, references_left) : NULL;
	char plain[MAX_PLAIN_NAME];

	if (!scope || !name)
		return scope ?: name;
	plain_name(scope, plain);
	return arena_format(&unit->file->arena, "%s::%s", plain, name);
}

static const char *symbol_at(struct unit *unit, uint64_t offset, int *references_left)
{
	const char *symbol = number_map_get(&unit->file->symbols, offset);
	struct entry entry;
	uint64_t origin;

	if (symbol || --*references_left < 0 || !unit_entry(unit, offset, &entry))
		return symbol;
	if (entry.tag == DW_TAG_subprogram)
		symbol = value_text(unit, entry.values[AT_LINKAGE_NAME], DEBUG_INFO);

	struct unit *other =
		symbol ? NULL : unit_of_reference(unit, entry.values[AT_ORIGIN], &origin);

	if (other)
		symbol = symbol_at(other, origin, references_left);
	if (!symbol)
		symbol = scoped_name(unit, offset, own_name(unit, &entry), references_left);
	if (symbol)
		number_map_put(&unit->file->symbols, offset, (void *)symbol);
	return symbol;
}

const char *inlined_symbol(struct unit *unit, const struct inlined_call *call)
{
	int references_left = MAX_REFERENCES;
	uint64_t offset;

	unit = unit_of_reference(unit, call->origin, &offset);
	return unit ? symbol_at(unit, offset, &references_left) : NULL;
}
