/* --list: the events and the vendor's metrics that match, and whether each can be counted. */
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/json_writer.h"
#include "counter/access.h"
#include "counter/attr.h"
#include "event/generic.h"
#include "event/names.h"
#include "event/tracepoint.h"
#include "event/vendor/imported.h"
#include "inspect/inspect.h"
#include "metric/vendor_names.h"
#include "report/format.h"

/* A line of --list. */
struct listed_item {
	const char *name, *source, *unit, *description;
	struct access access;
};

struct event_listing {
	struct selection selection; /* every event that is shown */
	struct arena *arena;
	const char *pattern; /* may be NULL */
	struct names seen;
	struct listed_item *items; /* one for each event, and then the metrics */
	size_t count;
};

int probe_selection(struct selection *selection, const struct access **access)
{
	struct plan plan = {.selection = selection,
	                    .options.dry = selection->catalog->machine->described_only};
	int outcome = 0;

	for (size_t i = 0; !outcome && i < selection->event_count; i++)
		outcome = access_probe(&plan, i);
	for (size_t i = 0; !outcome && i < selection->event_count; i++)
		if (event_is_run_time(&selection->events[i])) /* every run measures it */
			plan.access[i] = (struct access){.status = STATUS_EXACT};
	*access = plan.access;
	return outcome;
}

static bool is_wanted(const struct event_listing *listing, const struct listed_item *item)
{
	const char *pattern = listing->pattern;

	if (!pattern)
		return true;

	const char *name = folded(listing->arena, item->name);

	if (is_glob(pattern))
		return glob_matches(folded(listing->arena, pattern), name);
	return strstr(name, folded(listing->arena, pattern)) ||
	       strcasestr(item->description, pattern) || same_name(item->source, pattern);
}

/* Unless absent_too, an event that this machine lacks is listed only if a pattern matches it. */
static void add_events(struct event_listing *listing, struct strings names, const char *source,
                       bool absent_too)
{
	struct selection *selection = &listing->selection;

	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];
		struct event event;

		if (names_find(&listing->seen, name))
			continue;
		names_add(listing->arena, &listing->seen, name, sizeof(struct named));
		/* It fails for an unusable vendor event, or an alias that needs a term. */
		if (catalog_try(selection->catalog, name, &event))
			event = absent_event(listing->arena, name, error_message());

		const struct listed_item item = {event.name, source, event.unit,
		                                 .description = event.description};

		if (listing->pattern ? is_wanted(listing, &item) : absent_too || !event.absent) {
			*ARENA_PUSH(listing->arena, selection->events, selection->event_count) =
				event;
			*ARENA_PUSH(listing->arena, listing->items, listing->count) = item;
		}
	}
}

static void add_all_events(struct event_listing *listing)
{
	struct selection *selection = &listing->selection;
	struct catalog *catalog = selection->catalog;
	struct strings tracepoints = {0};

	if (tracepoint_match(catalog->machine, "*:*", &tracepoints))
		strings_add_once(selection->arena, &selection->notes, "%s", error_message());
	add_events(listing, generic_names(selection->arena, false), "generic", true);
	add_events(listing, catalog_table_names(catalog), "model", false);
	import_all_events(catalog);
	add_events(listing, catalog->listed, "vendor", true);
	add_events(listing, catalog_sysfs_names(catalog, false), "sysfs", true);
	add_events(listing, tracepoints, "tracepoint", true);
}

/* A metric is as good as its worst operand. */
static struct access metric_access(const struct selection *operands, const struct access *access,
                                   const struct formula *formula)
{
	struct access worst = {.status = STATUS_EXACT};

	for (size_t i = 0; i < formula->event_count; i++) {
		const size_t event = formula->events[i];

		assert(access && event < operands->event_count);
		if (access[event].status <= worst.status)
			continue;
		worst.status = access[event].status;
		worst.reason = arena_format(operands->arena, "%s: %s", operands->events[event].name,
		                            access[event].reason);
	}
	return worst;
}

static int add_metrics(struct event_listing *listing)
{
	struct arena *arena = listing->arena;
	struct catalog *catalog = listing->selection.catalog;
	const struct vendor_metrics *metrics = catalog_metrics(catalog);
	const struct formula **formulas = ARENA_NEW(arena, const struct formula *, metrics->count);
	struct selection operands = {.arena = arena, .catalog = catalog};
	struct vendor_names names = {.selection = &operands};
	const size_t first = listing->count;
	const struct access *access;

	for (size_t i = 0; i < metrics->count; i++) {
		const struct vendor_metric *metric = metrics->items[i];
		struct listed_item item = {metric->name, "metric",
		                           vendor_metric_unit(arena, metric),
		                           .description = metric->description ?: ""};

		if (metric->pmu)
			item.name = arena_format(arena, "%s:%s", metric->name, metric->pmu);
		if (!vendor_metric_applies(catalog, metric) ||
		    !(is_wanted(listing, &item) || is_in_metric_group(metric, listing->pattern)))
			continue;
		if (vendor_metric_parse(&names, metric, &formulas[listing->count - first]))
			item.access =
				(struct access){.status = STATUS_NOT_SUPPORTED,
			                        .reason = arena_strdup(arena, error_message())};
		*ARENA_PUSH(arena, listing->items, listing->count) = item;
	}
	operands.events = names.events;
	operands.event_count = names.event_count;
	TRY(probe_selection(&operands, &access));
	for (size_t i = first; i < listing->count; i++)
		if (!listing->items[i].access.reason)
			listing->items[i].access =
				metric_access(&operands, access, formulas[i - first]);
	return 0;
}

static void add_metric_groups(struct event_listing *listing)
{
	const struct metric_groups groups = vendor_metric_groups(listing->selection.catalog);

	for (size_t i = 0; i < groups.count; i++) {
		const struct metric_group *group = groups.items[i];
		struct listed_item item = {group->named.name, "metrics", "", .description = ""};

		if (!is_wanted(listing, &item))
			continue;
		item.description = strings_summary(listing->arena, &group->members);
		*ARENA_PUSH(listing->arena, listing->items, listing->count) = item;
	}
}

static const char *availability(const struct access *access)
{
	return access->status == STATUS_EXACT ? "available" : status_names[access->status];
}

void print_notes(struct arena *arena, const struct strings *notes)
{
	fflush(stdout);
	for (size_t i = 0; i < notes->count; i++)
		fprintf(stderr, "note: %s\n", escape_text(arena, notes->items[i]));
}

/* Notes go to stderr, so that stdout has just one event on each line. */
static void print_text(struct event_listing *listing)
{
	struct selection *selection = &listing->selection;
	struct arena *arena = selection->arena;

	for (size_t i = 0; i < listing->count; i++) {
		const struct listed_item *item = &listing->items[i];

		printf("%-44s %-10s %-13s %s\n", escape_word(arena, item->name), item->source,
		       availability(&item->access), escape_text(arena, item->description));
	}
	if (!listing->count)
		strings_add_once(arena, &selection->notes, "no event matches '%s'",
		                 listing->pattern);
	print_notes(arena, &selection->notes);
}

static void put_items(struct json_writer *json, const char *key, const struct listed_item *items,
                      size_t count)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < count; i++) {
		json_begin_object(json, NULL);
		json_one_line(json);
		json_put_string(json, "name", items[i].name);
		json_put_string(json, "source", items[i].source);
		json_put_string(json, "status", availability(&items[i].access));
		json_put_string(json, "reason", items[i].access.reason);
		json_put_string(json, "unit", items[i].unit);
		json_put_string(json, "description", items[i].description);
		json_end_object(json);
	}
	json_end_array(json);
}

static void print_json(const struct event_listing *listing)
{
	const struct selection *selection = &listing->selection;
	struct json_writer json = {.out = stdout};

	json_begin_object(&json, NULL);
	json_put_number(&json, "schema", 1);
	put_items(&json, "events", listing->items, selection->event_count);
	if (listing->count > selection->event_count)
		put_items(&json, "metrics", listing->items + selection->event_count,
		          listing->count - selection->event_count);
	json_begin_array(&json, "notes");
	for (size_t i = 0; i < selection->notes.count; i++)
		json_put_string(&json, NULL, selection->notes.items[i]);
	json_end_array(&json);
	json_end_object(&json);
}

int inspect_events(struct machine *machine, const struct choice *choice, const char *pattern,
                   bool json)
{
	struct event_listing listing = {.selection.arena = machine->arena,
	                                .arena = machine->arena,
	                                .pattern = pattern,
	                                .seen = names_make(machine->arena)};
	const struct access *access;

	TRY(choice_open_catalog(machine, choice, &listing.selection.catalog));
	listing.selection.notes = listing.selection.catalog->notes;
	add_all_events(&listing);
	TRY(probe_selection(&listing.selection, &access));
	for (size_t i = 0; i < listing.selection.event_count; i++)
		listing.items[i].access = access[i];
	TRY(add_metrics(&listing));
	add_metric_groups(&listing);
	if (json)
		print_json(&listing);
	else
		print_text(&listing);
	return 0;
}
