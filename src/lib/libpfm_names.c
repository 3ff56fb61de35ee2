#include "lib/libpfm_names.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "event/names.h"

static const char *after(const char *text, const char *prefix)
{
	return strncasecmp(text, prefix, strlen(prefix)) ? text : text + strlen(prefix);
}

/* perf's name for a constant of the kernel's header or an architectural event, or else NULL. */
static const char *generic_name(struct arena *arena, const char *text)
{
	static const char *const renamed[][2] = {
		{"PERF_COUNT_HW_REF_CPU_CYCLES", "ref-cycles"},
		{"PERF_COUNT_SW_PAGE_FAULTS_MIN", "minor-faults"},
		{"PERF_COUNT_SW_PAGE_FAULTS_MAJ", "major-faults"},
		{"UNHALTED_CORE_CYCLES", "cycles"},
		{"UNHALTED_REFERENCE_CYCLES", "ref-cycles"},
		{"INSTRUCTION_RETIRED", "instructions"},
		{"INSTRUCTIONS_RETIRED", "instructions"},
		{"BRANCH_INSTRUCTIONS_RETIRED", "branches"},
		{"MISPREDICTED_BRANCH_RETIRED", "branch-misses"},
	};
	const char *bare = after(after(text, "PERF_COUNT_HW_"), "PERF_COUNT_SW_");
	char *name = arena_strdup(arena, bare);

	for (size_t i = 0; i < LENGTH(renamed); i++)
		if (!strcasecmp(text, renamed[i][0]))
			return renamed[i][1];
	for (char *at = name; *at; at++)
		*at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
	return bare == text ? NULL : name;
}

/* Takes libpfm's :u=1 and :k=0 off the end of a name, and returns perf's letters for them. */
static const char *take_modes(struct strings *parts)
{
	bool user = false, kernel = false;
	size_t count = parts->count;

	for (; count > 1 && glob_matches("[uk]=[01]", parts->items[count - 1]); count--) {
		user |= !strcasecmp(parts->items[count - 1], "u=1");
		kernel |= !strcasecmp(parts->items[count - 1], "k=1");
	}
	if (!user && !kernel)
		return "";
	parts->count = count;
	return !kernel ? ":u" : !user ? ":k" : ":uk";
}

const char *from_libpfm_name(struct arena *arena, const char *text)
{
	struct strings parts =
		strings_split(arena, after(after(text, "perf_event:::"), "perf::"), ':');
	const char *modes = take_modes(&parts), *generic = generic_name(arena, *parts.items);
	const bool has_umask =
		!generic && parts.count > 1 && isupper((unsigned char)**parts.items) &&
		isupper((unsigned char)*parts.items[1]) && !are_modifiers(parts.items[1]);

	if (generic)
		*parts.items = generic;

	char *name = arena_format(arena, "%s%s", strings_join(arena, &parts, ":"), modes);

	if (has_umask)
		name[strlen(*parts.items)] = '.';
	return name;
}

struct choice papi_choice(struct arena *arena, const char *list)
{
	struct strings names = strings_split(arena, list, ',');
	struct choice choice = {.user = "1", .os = "0"};

	for (size_t i = 0; i < names.count; i++)
		names.items[i] = from_libpfm_name(arena, trim(arena_strdup(arena, names.items[i])));
	strings_add(arena, &choice.events, strings_join(arena, &names, ","));
	return choice;
}
