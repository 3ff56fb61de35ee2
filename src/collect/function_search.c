#include "collect/function_search.h"

#include <string.h>

#include "base/error.h"
#include "translate/events.h"

const char *const stack_switches[] = {"swapcontext", "setcontext", "jump_fcontext"};

const char missed_end_text[] =
	"the end of a call was missed (a coroutine switch, or a custom jump), so they may include "
	"other work; markers (-m) do not depend on the stack";
const char never_returned_text[] =
	"a call never returned, and counts until its thread or the command ended";

int function_search_init(struct function_search *search, struct arena *arena,
                         const struct strings *asked)
{
	*search = (struct function_search){.arena = arena};
	if (asked->count > MOST_FUNCTIONS)
		return FAIL(E2BIG, "--function takes at most %d names", MOST_FUNCTIONS);
	for (size_t i = 0; i < asked->count; i++) {
		const char *name = trim(arena_strdup(arena, asked->items[i]));

		if (!*name)
			return FAIL(EINVAL, "--function has an empty name");
		strings_add_once(arena, &search->names, "%s", name);
	}
	search->wanted = ARENA_NEW(arena, struct wanted_function, search->names.count);
	return 0;
}

/* Go's names, unlike those of the C code that is linked with it, begin with a package and a dot. */
int refuse_go(const struct loaded_object *object, const char *name)
{
	if (!strchr(name, '.') || !elf_is_go(&object->elf))
		return 0;
	return FAIL(ENOTSUP,
	            "%.100s is Go code, whose calls cannot be followed, because goroutines share "
	            "threads and their stacks move; use --profile",
	            name);
}

int function_search_add(struct function_search *search, size_t function, const struct match *match)
{
	TRY(refuse_go(match->object, match->symbol.name));
	strings_add_once(search->arena, &search->wanted[function].symbols, "%s in %s",
	                 match->symbol.name, match->object->name);
	return 0;
}

int function_search_check(const struct function_search *search)
{
	for (size_t i = 0; i < search->names.count; i++)
		if (!search->has_succeeded || search->wanted[i].symbols.count)
			return 0;
	return FAIL(ENOENT, "--function: %s", search->wanted->absence);
}

static bool is_marked(const struct row *region)
{
	return region->resources[RESOURCE_TIME].flaws & FLAW_PARTIAL;
}

void mark_function(struct result *result, struct row *region, const char *why)
{
	if (is_marked(region))
		return;
	row_add_flaw(result, region, FLAW_PARTIAL);
	region->resources[RESOURCE_TIME].flaws |= FLAW_PARTIAL;
	region->resources[RESOURCE_THREAD_TIME].flaws |= FLAW_PARTIAL;
	NOTE(result, NOTE_FUNCTION_INCOMPLETE, .subject = region->name, .cause = why);
}

static void note_symbols(const struct wanted_function *wanted, struct row *region,
                         struct result *result)
{
	const char *found = strings_summary(result->arena, &wanted->symbols);

	if (wanted->unresolved)
		mark_function(result, region,
		              "its library chooses among several versions of it, and was not seen "
		              "to choose");
	if (!wanted->symbols.count)
		NOTE(result, NOTE_TEXT, .cause = wanted->absence);
	else if (row_resource(region, RESOURCE_CALLS) == 0 && !is_marked(region))
		NOTE(result, NOTE_NEVER_CALLED, .subject = region->name, .cause = found);
	else if (wanted->symbols.count > 1)
		NOTE(result, NOTE_SEVERAL_SYMBOLS, .subject = region->name, .cause = found);
	if (!strcmp(region->name, "memcpy") || !strcmp(region->name, "memmove"))
		NOTE(result, NOTE_SHARED_CODE);
}

/* No two regions may have one name, so a function that has a marked region's gets "()". */
static void make_name_unique(struct row *region, struct rows marked, struct arena *arena)
{
	for (size_t i = 0; i < marked.count; i++)
		if (!strcmp(marked.items[i]->name, region->name))
			region->name = arena_format(arena, "%s()", region->name);
}

void function_search_finish(const struct function_search *search, struct result *result,
                            struct rows regions, struct rows marked)
{
	for (size_t i = 0; i < regions.count; i++) {
		note_symbols(&search->wanted[i], regions.items[i], result);
		make_name_unique(regions.items[i], marked, result->arena);
	}
}
