/* --list */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/json_writer.h"
#include "base/names.h"
#include "event/catalog.h"
#include "event/names.h"
#include "event/tracepoint.h"
#include "inspect/events_access.h"
#include "inspect/inspect.h"
#include "report/format.h"

struct listing {
	struct selection selection; /* every event that is shown */
	const char *pattern;
	struct names seen;
	struct strings sources; /* one for each event */
	const struct access *access;
};

static bool is_wanted(struct arena *arena, const char *pattern, const struct event *event,
                      const char *source)
{
	const char *name = folded(arena, event->name);

	if (is_glob(pattern))
		return glob_matches(folded(arena, pattern), name);
	return strstr(name, folded(arena, pattern)) || strcasestr(event->description, pattern) ||
	       same_name(source, pattern);
}

/* A table's event that this machine lacks is shown only when it is searched for. */
static void add_events(struct listing *listing, const struct strings *names, const char *source,
                       bool absent_too)
{
	struct selection *selection = &listing->selection;

	for (size_t i = 0; i < names->count; i++) {
		const char *name = names->items[i];
		struct event event;

		if (names_find(&listing->seen, name))
			continue;
		names_add(selection->arena, &listing->seen, name, sizeof(struct named));
		if (catalog_try(selection->catalog, name, &event)) {
			/* A vendor's event that is refused, or an alias that needs a term. */
			event = (struct event){.name = name,
			                       .description = "",
			                       .unit = "",
			                       .absent_errno = ENOENT};
			event.absent = arena_strdup(selection->arena, error_message());
		}
		if (listing->pattern ? is_wanted(selection->arena, listing->pattern, &event, source)
		                     : absent_too || !event.absent) {
			*ARENA_PUSH(selection->arena, selection->events, selection->event_count) =
				event;
			strings_add(selection->arena, &listing->sources, source);
		}
	}
}

static void gather(struct listing *listing)
{
	static const char *const sources[NAME_SOURCES] = {[FROM_KERNEL] = "generic",
	                                                  [FROM_TABLES] = "model",
	                                                  [FROM_LISTS] = "vendor",
	                                                  [FROM_SYSFS] = "sysfs"};
	struct selection *selection = &listing->selection;
	struct strings names = {0};

	if (tracepoint_match(selection->catalog->machine, "*:*", &names))
		strings_add_once(selection->arena, &selection->notes, "%s", error_message());
	for (enum name_source source = 0; source < NAME_SOURCES; source++) {
		const struct strings own = catalog_names(selection->catalog, source);

		add_events(listing, &own, sources[source], source != FROM_TABLES);
	}
	add_events(listing, &names, "tracepoint", true);
}

static const char *availability(const struct access *access)
{
	return access->status == STATUS_EXACT ? "available" : status_name(access->status);
}

/* Standard output holds one event on each line, name first, for shell completion. */
static void print_text(struct listing *listing)
{
	struct selection *selection = &listing->selection;
	struct arena *arena = selection->arena;

	for (size_t i = 0; i < selection->event_count; i++) {
		const struct event *event = &selection->events[i];

		printf("%-44s %-10s %-13s %s\n", escape_word(arena, event->name),
		       listing->sources.items[i], availability(&listing->access[i]),
		       escape_text(arena, event->description));
	}
	if (!selection->event_count)
		strings_add_once(arena, &selection->notes, "no event matches '%s'",
		                 listing->pattern);
	fflush(stdout);
	for (size_t i = 0; i < selection->notes.count; i++)
		fprintf(stderr, "note: %s\n", escape_text(arena, selection->notes.items[i]));
}

static void print_json(const struct listing *listing)
{
	const struct selection *selection = &listing->selection;
	struct json_writer json = {.out = stdout};

	json_begin_object(&json, NULL);
	json_put_number(&json, "schema", 1);
	json_begin_array(&json, "events");
	for (size_t i = 0; i < selection->event_count; i++) {
		json_begin_object(&json, NULL);
		json_one_line(&json);
		json_put_string(&json, "name", selection->events[i].name);
		json_put_string(&json, "source", listing->sources.items[i]);
		json_put_string(&json, "status", availability(&listing->access[i]));
		json_put_string(&json, "reason", listing->access[i].reason);
		json_put_string(&json, "unit", selection->events[i].unit);
		json_put_string(&json, "description", selection->events[i].description);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_begin_array(&json, "notes");
	for (size_t i = 0; i < selection->notes.count; i++)
		json_put_string(&json, NULL, selection->notes.items[i]);
	json_end_array(&json);
	json_end_object(&json);
}

int inspect_events(struct machine *machine, const struct choice *choice, const char *pattern,
                   event_probe *probe, bool json)
{
	struct listing listing = {.selection.arena = machine->arena,
	                          .pattern = pattern,
	                          .seen = names_make(machine->arena)};

	TRY(catalog_open(machine, &choice->event_files, &listing.selection.catalog));
	listing.selection.notes = listing.selection.catalog->notes;
	gather(&listing);
	TRY(probe_selection(&listing.selection, !probe, &listing.access));
	if (json)
		print_json(&listing);
	else
		print_text(&listing);
	return 0;
}
