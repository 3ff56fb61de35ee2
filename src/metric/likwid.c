#include "metric/likwid.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "event/names.h"

/* Gives perf's term for one of LIKWID's options. Any other is passed on, for the PMU to check. */
static const char *term_for_option(struct arena *arena, char *option)
{
	static const char *const terms[][2] = {
		{"EDGEDETECT", "edge"},
		{"THRESHOLD", "cmask"},
		{"STATE", "filter_state"},
		{"INVERT", "inv"},
		{"ANYTHREAD", "any"},
		{"IN_TRANSACTION", "in_tx"},
		{"IN_TRANSACTION_ABORTED", "in_tx_cp"},
		{NULL},
	};
	const char *name = strsep(&option, "=");

	return arena_format(arena, "%s=%s", look_up(terms, name) ?: name, option ?: "1");
}

const char *likwid_with_options(struct arena *arena, const char *event, char *options)
{
	struct strings terms = {0};
	const char *modifiers = "";

	while (options) {
		char *option = strsep(&options, ":");

		if (same_name(option, "KERNEL") || same_name(option, "KERNEL=1"))
			modifiers = ":uk";
		else
			strings_add(arena, &terms, term_for_option(arena, option));
	}
	if (!terms.count)
		return arena_format(arena, "%s%s", event, modifiers);

	const int length = (int)strlen(event);
	const bool has_terms = event[length - 1] == '/';

	return arena_format(arena, "%.*s%c%s/%s", length - has_terms, event, has_terms ? ',' : '/',
	                    strings_join(arena, &terms, ","), modifiers);
}

const char *likwid_fixed_counter(const char *word)
{
	static const char *const fixed[][2] = {{"FIXC0", "instructions"},
	                                       {"FIXC1", "cycles"},
	                                       {"FIXC2", "ref-cycles"},
	                                       {"FIXC3", "slots"},
	                                       {NULL}};

	return look_up(fixed, word);
}

const char *likwid_topdown_share(const char *alias, const char *event)
{
	static const char *const shares[][2] = {{"RETIRING", "{topdown-retiring}/FIXC3"},
	                                        {"BAD_SPECULATION", "{topdown-bad-spec}/FIXC3"},
	                                        {"FRONTEND_BOUND", "{topdown-fe-bound}/FIXC3"},
	                                        {"BACKEND_BOUND", "{topdown-be-bound}/FIXC3"},
	                                        {NULL}};

	return starts_with(alias, "TMA") ? look_up(shares, event) : NULL;
}

bool likwid_is_short_form(const char *text)
{
	const size_t length = strcspn(text, ",:/");

	return text[length] == ':' && (text[strcspn(text, ",")] == ',' || access(text, F_OK));
}

/* Gives each TMAn a metric, since it is a share and has no row as an event. */
int likwid_short_form_as_file(struct arena *arena, const char *text, char **file)
{
	struct strings lines = {0}, metrics = {0};

	for (char *rest = arena_strdup(arena, text); rest;) {
		char *counter = trim(strsep(&rest, ","));
		const char *event = strsep(&counter, ":");

		if (!counter || !*counter || !*event)
			return FAIL(EINVAL,
			            "-g: expected EVENT:COUNTER, such as cycles:PMC0, not '%.80s'",
			            event);
		strings_add_format(arena, &lines, "%s %s", counter, event);
		if (likwid_topdown_share(counter, event))
			strings_add_format(arena, &metrics, "%s %s", event, counter);
	}
	*file = arena_format(arena, "EVENTSET\n%s\nMETRICS\n%s", strings_join(arena, &lines, "\n"),
	                     strings_join(arena, &metrics, "\n"));
	return 0;
}

static size_t without_digits(const char *text, size_t length)
{
	while (length && isdigit((unsigned char)text[length - 1]))
		length--;
	return length;
}

struct likwid_box likwid_box_of(struct arena *arena, const char *alias)
{
	const size_t counter = without_digits(alias, strlen(alias));

	if (counter < 2 || !alias[counter] || alias[counter - 1] != 'C')
		return (struct likwid_box){0};

	const size_t number = without_digits(alias, counter - 1);

	return (struct likwid_box){arena_strndup(arena, alias, number),
	                           strtoul(alias + number, NULL, 10)};
}

const char *likwid_box_event(struct catalog *catalog, struct likwid_box box, const char *text)
{
	if (!box.kind)
		return NULL;

	const char *name =
		arena_format(catalog->arena, "%s.%.*s", box.kind, (int)strcspn(text, "/:"), text);

	return catalog_knows(catalog, name) ? arena_format(catalog->arena, "%s.%s", box.kind, text)
	                                    : NULL;
}

/* Where the kernel has more boxes than LIKWID has names, the numbers wrap around. */
bool likwid_is_box(struct catalog *catalog, struct likwid_box box, const struct pmu *pmu)
{
	const char *names = catalog_setting(catalog, NULL, "boxes-%s", box.kind);
	const char *suffix = pmu->name + strlen(pmu_stem(catalog->arena, pmu->name));
	const unsigned long number = *suffix ? strtoul(suffix + 1, NULL, 10) : 0;

	return box.number == (names ? number % strtoul(names, NULL, 10) : number);
}
