/* --list, and the probing of events and groups that --list-groups and --doctor share. */
#include <stdio.h>

#include "base/error.h"
#include "base/json_writer.h"
#include "base/names.h"
#include "counter/access.h"
#include "counter/attr.h"
#include "event/catalog.h"
#include "event/generic.h"
#include "event/tracepoint.h"
#include "event/vendor/imported.h"
#include "inspect/inspect.h"
#include "metric/select.h"
#include "report/format.h"

struct event_listing {
	struct selection selection; /* every event that is shown */
	const char *pattern;
	struct names seen;
	struct listed_items items; /* one for each event, and then the metrics */
};

int probe_selection(struct selection *selection, bool dry, const struct access **access)
{
	struct plan plan = {.selection = selection, .options.dry = dry};
	int outcome = 0;

	for (size_t i = 0; !outcome && i < selection->event_count; i++)
		outcome = access_probe(&plan, i);
	for (size_t i = 0; !outcome && i < selection->event_count; i++)
		if (event_is_run_time(&selection->events[i])) /* every run measures it */
			plan.access[i] = (struct access){.status = STATUS_EXACT};
	*access = plan.access;
	return outcome;
}

static int probe_group_events(struct group_support *support, bool dry)
{
	struct selection *selection = &support->selection;
	const struct access *access;
	size_t refused = 0;

	TRY(probe_selection(selection, dry, &access));
	for (size_t i = 0; i < selection->event_count; i++)
		if (access[i].status != STATUS_EXACT && !refused++)
			support->reason = arena_format(selection->arena, "%s: %s",
			                               selection->events[i].name, access[i].reason);
	support->works = !refused ? "yes" : refused < selection->event_count ? "partly" : "no";
	return 0;
}

int probe_group(struct catalog *catalog, const char *word, event_probe *probe,
                struct group_support *support)
{
	*support = (struct group_support){
		.selection = {.arena = catalog->arena, .catalog = catalog}, .works = "no"};
	TRY(group_find(catalog->arena, word, &support->group));

	const int outcome = select_group(&support->selection, &support->group, word, probe);

	if (outcome != -ENODEV)
		return outcome ? outcome : probe_group_events(support, !probe);
	support->reason = arena_strdup(catalog->arena, error_message());
	return 0;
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
		names_add(selection->arena, &listing->seen, name, sizeof(struct named));
		if (catalog_try(selection->catalog, name, &event)) {
			/* This is an unusable vendor event, or an alias that needs a term. */
			event = (struct event){.name = name,
			                       .description = "",
			                       .unit = "",
			                       .absent_errno = ENOENT};
			event.absent = arena_strdup(selection->arena, error_message());
		}
		const struct listed_item item = {event.name, source, event.unit,
		                                 .description = event.description};

		if (listing->pattern ? listing_wants(selection->arena, listing->pattern, &item)
		                     : absent_too || !event.absent) {
			*ARENA_PUSH(selection->arena, selection->events, selection->event_count) =
				event;
			*ARENA_PUSH(selection->arena, listing->items.items, listing->items.count) =
				item;
		}
	}
}

static void gather(struct event_listing *listing)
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

static const char *availability(const struct access *access)
{
	return access->status == STATUS_EXACT ? "available" : status_names[access->status];
}

/* Notes go to stderr, so that stdout has just one event on each line. */
static void print_text(struct event_listing *listing)
{
	struct selection *selection = &listing->selection;
	struct arena *arena = selection->arena;

	for (size_t i = 0; i < listing->items.count; i++) {
		const struct listed_item *item = &listing->items.items[i];

		printf("%-44s %-10s %-13s %s\n", escape_word(arena, item->name), item->source,
		       availability(&item->access), escape_text(arena, item->description));
	}
	if (!listing->items.count)
		strings_add_once(arena, &selection->notes, "no event matches '%s'",
		                 listing->pattern);
	fflush(stdout);
	for (size_t i = 0; i < selection->notes.count; i++)
		fprintf(stderr, "note: %s\n", escape_text(arena, selection->notes.items[i]));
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
	const struct listed_items *items = &listing->items;
	struct json_writer json = {.out = stdout};

	json_begin_object(&json, NULL);
	json_put_number(&json, "schema", 1);
	put_items(&json, "events", items->items, selection->event_count);
	if (items->count > selection->event_count)
		put_items(&json, "metrics", items->items + selection->event_count,
		          items->count - selection->event_count);
	json_begin_array(&json, "notes");
	for (size_t i = 0; i < selection->notes.count; i++)
		json_put_string(&json, NULL, selection->notes.items[i]);
	json_end_array(&json);
	json_end_object(&json);
}

int inspect_events(struct machine *machine, const struct choice *choice, const char *pattern,
                   event_probe *probe, bool json)
{
	struct event_listing listing = {.selection.arena = machine->arena,
	                                .pattern = pattern,
	                                .seen = names_make(machine->arena)};
	const struct access *access;

	TRY(choice_open_catalog(machine, choice, &listing.selection.catalog));
	listing.selection.notes = listing.selection.catalog->notes;
	gather(&listing);
	TRY(probe_selection(&listing.selection, !probe, &access));
	for (size_t i = 0; i < listing.selection.event_count; i++)
		listing.items.items[i].access = access[i];
	TRY(list_metrics(listing.selection.catalog, pattern, !probe, &listing.items));
	if (json)
		print_json(&listing);
	else
		print_text(&listing);
	return 0;
}
