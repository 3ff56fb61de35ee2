/* PAPI's event codes: their names and descriptions, and opening a list of them. */
#include "lib/papi/papi.h"

#include <stdio.h>
#include <strings.h>

#include "event/generic.h"
#include "lib/guard.h"
#include "lib/libpfm_names.h"

#define PRESET_NAME(name) "PAPI_" #name,

static const char *const presets[] = {PCOUNT_PAPI_PRESETS(PRESET_NAME)};

/* A native event's code is its index here. The first `listed_count` can be enumerated. */
static struct strings natives;
static size_t listed_count;
static struct arena natives_arena;

/* The arguments and results of a function that runs under guarded(). */
struct event_query {
	struct arena arena;
	struct machine machine;
	const int *events;
	size_t count;
	const char *name;
	int code;
	PAPI_event_info_t *info;
};

static int run_query(int (*work)(void *context), struct event_query *query)
{
	const int outcome = guarded(work, query);

	arena_free(&query->arena);
	return papi_outcome(outcome);
}

static int open_catalog(struct event_query *query, struct catalog **catalog)
{
	query->machine = (struct machine){.arena = &query->arena, .root = LIVE_ROOT};
	return choice_open_catalog(&query->machine,
	                           &(struct choice){.instrument = thread_is_translated()}, catalog);
}

static int resolve(struct event_query *query, const char *name, struct event *event)
{
	struct catalog *catalog;

	TRY(open_catalog(query, &catalog));
	return catalog_resolve(catalog, from_libpfm_name(&query->arena, name), event);
}

static int list_natives(struct event_query *query)
{
	struct catalog *catalog;

	if (listed_count)
		return 0;
	TRY(open_catalog(query, &catalog));

	const struct strings lists[] = {generic_names(&query->arena, false),
	                                catalog_table_names(catalog)};

	for (const struct strings *list = lists; list < lists + LENGTH(lists); list++)
		for (size_t i = 0; i < list->count; i++)
			if (!starts_with(list->items[i], "PAPI_") &&
			    strlen(list->items[i]) < PAPI_MAX_STR_LEN)
				strings_add(&natives_arena, &natives,
				            arena_strdup(&natives_arena, list->items[i]));
	listed_count = natives.count;
	return 0;
}

static size_t preset_index(int event)
{
	return (unsigned)event ^ (unsigned)PAPI_PRESET_MASK;
}

static size_t native_index(int event)
{
	return (unsigned)event ^ PAPI_NATIVE_MASK;
}

static int name_of(int event, const char **name)
{
	if (preset_index(event) < LENGTH(presets))
		*name = presets[preset_index(event)];
	else if (native_index(event) < natives.count)
		*name = natives.items[native_index(event)];
	else
		return FAIL(ENOENT, "no event has the code %#x", (unsigned)event);
	return 0;
}

static int find_name(void *context)
{
	struct event_query *query = context;

	return name_of(query->code, &query->name);
}

int PAPI_event_code_to_name(int event, char *name)
{
	struct event_query query = {.code = event};

	if (!name)
		return papi_fail(PAPI_EINVAL, "");
	TRY(run_query(find_name, &query));
	strcpy(name, query.name); /* NOLINT: every name fits into PAPI_MAX_STR_LEN */
	return PAPI_OK;
}

/* Returns PAPI_OK, which is also the number of the one component. */
int PAPI_get_event_component(int event)
{
	return run_query(find_name, &(struct event_query){.code = event});
}

static int find_code(void *context)
{
	struct event_query *query = context;
	struct event event;
	size_t index = 0;

	for (size_t i = 0; i < LENGTH(presets); i++) {
		query->code = PAPI_PRESET_MASK + (int)i;
		if (!strcasecmp(query->name, presets[i]))
			return 0;
	}
	if (strlen(query->name) >= PAPI_MAX_STR_LEN)
		return FAIL(E2BIG, "an event's name must be shorter than %d bytes",
		            PAPI_MAX_STR_LEN);
	TRY(list_natives(query));
	while (index < natives.count && strcmp(query->name, natives.items[index]))
		index++;
	if (index == natives.count) {
		TRY(resolve(query, query->name, &event));
		strings_add(&natives_arena, &natives, arena_strdup(&natives_arena, query->name));
	}
	query->code = PAPI_NATIVE_MASK | (int)index;
	return 0;
}

int PAPI_event_name_to_code(const char *name, int *event)
{
	struct event_query query = {.name = name};

	if (!name || !event)
		return papi_fail(PAPI_EINVAL, "");
	TRY(papi_check_init());
	TRY(run_query(find_code, &query));
	*event = query.code;
	return PAPI_OK;
}

static int join_names(void *context)
{
	struct event_query *query = context;
	struct strings names = {0};

	for (size_t i = 0; i < query->count; i++) {
		TRY(name_of(query->events[i], &query->name));
		strings_add(&query->arena, &names, from_libpfm_name(&query->arena, query->name));
	}
	query->name = strings_join(&query->arena, &names, ",");
	return 0;
}

static int open_events(struct pcount **counters, const int *events, int count, int domain)
{
	const unsigned modes = (domain & PAPI_DOM_USER ? MODE_USER : 0U) |
	                       (domain & PAPI_DOM_KERNEL ? MODE_KERNEL : 0U);
	struct event_query query = {.events = events, .count = (size_t)count};
	int outcome = guarded(join_names, &query);

	if (!outcome)
		outcome = direct_open(counters, query.name, modes);
	arena_free(&query.arena);
	if (outcome || pcount_size(*counters) == query.count)
		return outcome;
	/* Refuse a name for several events, since the program has room for one value a code. */
	pcount_close(*counters);
	*counters = NULL;
	return fail_keeping_errno(EINVAL, "a name must stand for one event", "");
}

int papi_open(struct pcount **counters, const int *events, int count, int domain, bool multiplex)
{
	struct pcount *opened = NULL;

	if (count)
		TRY(papi_outcome(open_events(&opened, events, count, domain)));
	if (opened && !multiplex && opened->planning.plan.schedule->multiplexed) {
		pcount_close(opened);
		return papi_fail(PAPI_ECNFLCT, "the events do not fit on the counters at once");
	}
	pcount_close(*counters);
	*counters = opened;
	return PAPI_OK;
}

/* Returns 0 or -errno, since an event that is missing is no error to those who only ask. */
static int try_event(int event)
{
	struct pcount *counters = NULL;
	const int outcome = open_events(&counters, &event, 1, papi_default_domain());

	pcount_close(counters);
	return outcome;
}

int PAPI_query_event(int event)
{
	return papi_outcome(try_event(event));
}

int PAPI_query_named_event(const char *name)
{
	int event = PAPI_NULL;

	TRY(PAPI_event_name_to_code(name, &event));
	return PAPI_query_event(event);
}

static int describe_event(void *context)
{
	struct event_query *query = context;
	PAPI_event_info_t *info = query->info;
	const char *derived = "NOT_DERIVED";
	struct event event;

	TRY(name_of(query->code, &query->name));
	TRY(resolve(query, query->name, &event));
	for (size_t i = 0; i < event.encoding_count; i++) {
		const struct encoding *encoding = &event.encodings[i];

		info->count = MAX(info->count, (unsigned)encoding->term + 1);
		if (encoding->weight != 1)
			derived = "DERIVED_POSTFIX";
		else if (encoding->term && *derived == 'N')
			derived = "DERIVED_ADD";
	}
	snprintf(info->symbol, sizeof info->symbol, "%s", query->name);
	snprintf(info->short_descr, sizeof info->short_descr, "%s", event.description);
	snprintf(info->long_descr, sizeof info->long_descr, "%s", event.description);
	snprintf(info->units, sizeof info->units, "%s", event.unit);
	snprintf(info->derived, sizeof info->derived, "%s", derived);
	return 0;
}

int PAPI_get_event_info(int event, PAPI_event_info_t *info)
{
	if (!info)
		return papi_fail(PAPI_EINVAL, "");
	*info = (PAPI_event_info_t){.event_code = (unsigned)event};
	TRY(run_query(describe_event, &(struct event_query){.code = event, .info = info}));
	if (try_event(event) < 0) {
		info->count = 0;
		snprintf(info->note, sizeof info->note, "%s", error_message());
	}
	return PAPI_OK;
}

static int count_natives(void *context)
{
	struct event_query *query = context;

	TRY(list_natives(query));
	query->count = listed_count;
	return 0;
}

/* Only the native events that open are listed. Each has its unit mask in its name. */
int PAPI_enum_cmp_event(int *event, int modifier, int component)
{
	struct event_query query = {.count = LENGTH(presets)};

	if (!event ||
	    ((unsigned)modifier > PAPI_PRESET_ENUM_AVAIL && modifier != PAPI_NTV_ENUM_UMASKS))
		return papi_fail(PAPI_EINVAL, "");
	TRY(papi_check_component(component));
	if (modifier == PAPI_NTV_ENUM_UMASKS)
		return PAPI_ENOEVNT;

	const bool is_native = *event >= 0;
	const int mask = is_native ? PAPI_NATIVE_MASK : PAPI_PRESET_MASK;
	size_t index = modifier == PAPI_ENUM_FIRST ? 0 : (size_t)(unsigned)(*event ^ mask) + 1;

	if (is_native)
		TRY(run_query(count_natives, &query));
	for (; index < query.count; index++) {
		if ((is_native || modifier == PAPI_PRESET_ENUM_AVAIL) &&
		    try_event(mask + (int)index) < 0)
			continue;
		*event = mask + (int)index;
		return PAPI_OK;
	}
	return PAPI_ENOEVNT;
}

int PAPI_enum_event(int *event, int modifier)
{
	return PAPI_enum_cmp_event(event, modifier, 0);
}
