#include "event/describe.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <string.h>

#include "event/generic.h"

static const char *code_of(struct arena *arena, const struct encoding *encoding)
{
	const struct pmu *pmu = encoding->pmu;
	const struct field *select = encoding->type == pmu->type ? pmu_field(pmu, "event") : NULL;

	if (pmu == &breakpoint_pmu)
		return "mem";
	return arena_format(arena, "0x%02" PRIx64,
	                    select && !select->word ? field_get(select, encoding->config)
	                                            : (uint32_t)encoding->config);
}

/* The generic event that the text means, also as cpu_core/cycles/ or software/config=1/. */
static const struct generic *generic_of(struct arena *arena, const struct spec *spec,
                                        const struct event *event)
{
	if (event->encoding_count == 1 && event->encodings->pmu == &software_pmu &&
	    !event->encodings->config1)
		return generic_software(event->encodings->config);
	if (spec->terms.count == 1 && !spec->terms.items->value)
		return generic_find(arena, spec->terms.items->name);
	return spec->terms.count ? NULL : generic_find(arena, spec->head);
}

static const char *plain_description(struct catalog *catalog, const struct spec *spec,
                                     const struct event *event)
{
	if (!spec->has_slashes && !strchr(spec->head, ':')) {
		const struct table_entries entries = catalog_entries_anywhere(catalog, spec->head);

		if (entries.count)
			return entries.items->description;
	}
	if (!event->encoding_count)
		return "";
	return arena_format(catalog->arena, "%s event",
	                    pmu_family(catalog->arena, event->encodings->pmu));
}

void describe_event(struct catalog *catalog, const struct spec *spec, struct event *event)
{
	const struct generic *generic = generic_of(catalog->arena, spec, event);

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
