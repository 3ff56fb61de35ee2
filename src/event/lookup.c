/* Looks a name up in a catalog, and describes the event or suggests known names. */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <string.h>

#include "event/encode.h"
#include "event/tracepoint.h"
#include "event/vendor/imported.h"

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
	const struct pmu *pmu = event->encoding_count ? event->encodings->pmu : NULL;

	/* Other PMUs have aliases with the same names, as in arm_dsu_0/cycles/. */
	if (pmu && (pmu->kind == PMU_SHARED || pmu->kind == PMU_FREE))
		return NULL;
	if (pmu == &software_pmu && event->encoding_count == 1 && !event->encodings->config1)
		return generic_software(event->encodings->config);
	if (spec->terms.count == 1 && !spec->terms.items->value)
		return generic_find(arena, spec->terms.items->name);
	return spec->terms.count ? NULL : generic_find(arena, spec->head);
}

static const char *plain_description(struct catalog *catalog, const struct event_spec *spec,
                                     const struct event *event)
{
	/* A built-in group never selects an absent event, so that needs no search. */
	if (!spec->has_slashes && !strchr(spec->head, ':') &&
	    !(event->absent && catalog->in_built_in_group)) {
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

static void apply_modifiers(const struct event_spec *spec, struct event *event)
{
	event->has_modifiers = *spec->modifiers;
	event->modes = spec->modes;
	event->pinned = strchr(spec->modifiers, 'D');
	event->exclusive = strchr(spec->modifiers, 'e');
	event->weak = strchr(spec->modifiers, 'W');
	event->most_precise = strchr(spec->modifiers, 'P');
	for (size_t i = 0; i < event->encoding_count; i++) {
		struct encoding *encoding = &event->encodings[i];

		if (encoding->pmu->kind == PMU_CORE)
			encoding->precise_ip =
				event->most_precise
					? MIN(pmu_capability(encoding->pmu, "max_precise"),
			                      MOST_PRECISE)
					: spec->precise;
	}
}

int catalog_try(struct catalog *catalog, const char *text, struct event *event)
{
	const struct resolve_scope scope = {catalog, catalog->arena, event, &(size_t){0},
	                                    .weight = 1};
	struct event_spec spec;

	*event = (struct event){.unit = ""};

	const int outcome = parse_spec(catalog->arena, text, &spec) ?: resolve_spec(&scope, &spec);

	if (outcome_is_error(outcome))
		return FAIL(-outcome, "event '%.200s': %s", text, error_message());
	if (outcome == UNKNOWN)
		return outcome;
	if (outcome) {
		event->absent = arena_strdup(catalog->arena, error_message());
		event->absent_errno = outcome == ABSENT ? ENOENT : EACCES;
	}
	event->needs_pmu &= outcome == ABSENT;
	event->name = spec.label ?: without_spaces(catalog->arena, text);
	event->per_core = spec.per_core;
	apply_modifiers(&spec, event);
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
