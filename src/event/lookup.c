/* Opens a catalog, and looks names up in it: it describes an event, or suggests known names. */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <string.h>

#include "event/encode.h"
#include "event/tracepoint.h"
#include "event/vendor/imported.h"
#include "event/vendor/vendor.h"

int catalog_open(struct machine *machine, const struct strings *event_files,
                 struct catalog **catalog)
{
	*catalog = ARENA_NEW(machine->arena, struct catalog, 1);
	**catalog = (struct catalog){
		.machine = machine, .arena = machine->arena, .tree.machine = machine};
	for (size_t i = 0; i < event_files->count; i++)
		TRY(vendor_read(*catalog, event_files->items[i]));
	return 0;
}

static const char *code_of(struct arena *arena, const struct encoding *encoding)
{
	const struct pmu *pmu = encoding->pmu;
	const struct format_field *select =
		encoding->type == pmu->type ? pmu_field(pmu, "event") : NULL;

	if (pmu == &breakpoint_pmu)
		return "mem";
	if (pmu == &translator_pmu)
		return "-";
	return arena_format(arena, "0x%02" PRIx64,
	                    select && !select->word ? field_get(select, encoding->config)
	                                            : (uint32_t)encoding->config);
}

/* The generic event that the text means, also as cpu_core/cycles/ or software/config=1/. */
static const struct generic_event *generic_of(struct arena *arena, const struct event_spec *spec,
                                              const struct event *event)
{
	if (event->encoding_count == 1 && event->encodings->pmu == &software_pmu &&
	    !event->encodings->config1)
		return generic_software(event->encodings->config);
	if (spec->terms.count == 1 && !spec->terms.items->value)
		return generic_find(arena, spec->terms.items->name);
	return spec->terms.count ? NULL : generic_find(arena, spec->head);
}

static const char *plain_description(struct catalog *catalog, const struct event_spec *spec,
                                     const struct event *event)
{
	if (!spec->has_slashes && !strchr(spec->head, ':')) {
		const struct table_entries entries = catalog_entries_anywhere(catalog, spec->head);

		for (size_t i = 0; i < entries.count; i++)
			if (*entries.items[i].description)
				return entries.items[i].description;
	}
	if (!event->encoding_count)
		return "";
	return arena_format(catalog->arena, "%s event",
	                    pmu_family(catalog->arena, event->encodings->pmu));
}

/* Fills in the code, the generic name, a clock's unit, and the description if no table gave one. */
static void describe_event(struct catalog *catalog, const struct event_spec *spec,
                           struct event *event)
{
	const struct generic_event *generic = generic_of(catalog->arena, spec, event);

	event->code = event->encoding_count ? code_of(catalog->arena, event->encodings) : "-";
	if (generic) {
		event->generic = generic->name;
		event->description = generic->description;
		if (generic->type == PERF_TYPE_SOFTWARE &&
		    generic->config <= PERF_COUNT_SW_TASK_CLOCK)
			event->unit = "ns";
	}
	if (!event->description)
		event->description = plain_description(catalog, spec, event);
}

static void set_precision(const struct event_spec *spec, struct event *event)
{
	event->most_precise = spec->most_precise;
	for (size_t i = 0; i < event->encoding_count; i++) {
		struct encoding *encoding = &event->encodings[i];

		if (encoding->pmu->kind == PMU_CORE)
			encoding->precise_ip =
				spec->most_precise
					? MIN(pmu_max_precise(encoding->pmu), MOST_PRECISE)
					: spec->precise;
	}
}

int catalog_try(struct catalog *catalog, const char *text, struct event *event)
{
	struct event_builder builder = {
		.catalog = catalog, .arena = catalog->arena, .event = event};
	struct event_spec spec;
	int outcome = parse_spec(catalog->arena, text, &spec);

	*event = (struct event){.unit = ""};
	if (!outcome)
		outcome = resolve_event(&builder, &spec);
	if (outcome_is_error(outcome))
		return FAIL(-outcome, "event '%.200s': %s", text, error_message());
	if (outcome == UNKNOWN)
		return outcome;
	if (outcome) {
		event->absent = arena_strdup(catalog->arena, error_message());
		event->absent_errno = outcome == ABSENT ? ENOENT : EACCES;
	}
	event->needs_pmu &= outcome == ABSENT;
	event->name = spec.label ? spec.label : without_spaces(catalog->arena, text);
	event->modes = spec.modes;
	event->pinned = spec.pinned;
	event->exclusive = spec.exclusive;
	event->weak = spec.weak;
	event->per_core = spec.per_core;
	event->has_modifiers = *spec.modifiers;
	set_precision(&spec, event);
	describe_event(catalog, &spec, event);
	return 0;
}

static struct strings names_like(struct catalog *catalog, const char *name)
{
	struct strings known = generic_names(catalog->arena, true);

	import_all_events(catalog);

	const struct strings more[] = {catalog_table_names(catalog), catalog->listed,
	                               catalog_sysfs_names(catalog, !strchr(name, '/'))};

	for (size_t i = 0; i < LENGTH(more); i++)
		for (size_t j = 0; j < more[i].count; j++)
			strings_add(catalog->arena, &known, more[i].items[j]);
	if (strchr(name, ':'))
		tracepoint_match(catalog->machine, "*:*", &known);
	return known;
}

int catalog_unknown(struct catalog *catalog, const char *name)
{
	struct event_spec spec;
	const bool plain = !parse_spec(catalog->arena, name, &spec) && !spec.has_slashes;
	const char *wrong = plain ? spec.head : name;
	const struct strings known = names_like(catalog, wrong);
	const char *nearest = suggest_nearest(catalog->arena, wrong, &known);

	if (catalog_metrics(catalog)->count && catalog_metrics_named(catalog, wrong).count)
		return FAIL(ENOENT, "unknown event '%.200s'; it is a metric, so ask for it with -M",
		            name);
	return FAIL(ENOENT, "unknown event '%.200s'%s%s", name,
	            *nearest ? nearest : "; --list shows the known ones", import_advice(catalog));
}

int catalog_resolve(struct catalog *catalog, const char *name, struct event *event)
{
	const int outcome = catalog_try(catalog, name, event);

	return outcome == -ENOENT ? catalog_unknown(catalog, name) : outcome;
}
