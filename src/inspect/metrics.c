/* Finds the vendor's metrics and metric groups for --list, and whether each can be computed. */
#include <string.h>

#include "base/error.h"
#include "event/names.h"
#include "inspect/inspect.h"
#include "metric/vendor_names.h"

bool listing_wants(struct arena *arena, const char *pattern, const struct listed_item *item)
{
	if (!pattern)
		return true;

	const char *name = folded(arena, item->name);

	if (is_glob(pattern))
		return glob_matches(folded(arena, pattern), name);
	return strstr(name, folded(arena, pattern)) || strcasestr(item->description, pattern) ||
	       same_name(item->source, pattern);
}

/* A metric is as good as its worst operand. */
static struct access metric_access(const struct selection *operands, const struct access *access,
                                   const struct formula *formula)
{
	struct access worst = {.status = STATUS_EXACT};
	const size_t *events;
	const size_t count = formula_operands(formula, &events);

	for (size_t i = 0; i < count; i++) {
		if (access[events[i]].status <= worst.status)
			continue;
		worst.status = access[events[i]].status;
		worst.reason =
			arena_format(operands->arena, "%s: %s", operands->events[events[i]].name,
		                     access[events[i]].reason);
	}
	return worst;
}

static struct listed_item describe_metric(struct arena *arena, const struct vendor_metric *metric)
{
	return (struct listed_item){
		.name = metric->pmu ? arena_format(arena, "%s:%s", metric->name, metric->pmu)
	                            : metric->name,
		.source = "metric",
		.unit = vendor_metric_unit(arena, metric),
		.description = metric->description ?: ""};
}

static void list_groups(struct catalog *catalog, const char *pattern, struct listed_items *items)
{
	const struct metric_groups groups = vendor_metric_groups(catalog);

	for (size_t i = 0; i < groups.count; i++) {
		const struct metric_group *group = groups.items[i];
		struct listed_item item = {group->named.name, "metrics", "", .description = ""};

		if (!listing_wants(catalog->arena, pattern, &item))
			continue;
		item.description = strings_summary(catalog->arena, &group->members);
		*ARENA_PUSH(catalog->arena, items->items, items->count) = item;
	}
}

int list_metrics(struct catalog *catalog, const char *pattern, bool dry, struct listed_items *items)
{
	struct arena *arena = catalog->arena;
	const struct vendor_metrics *metrics = catalog_metrics(catalog);
	const struct formula **formulas = ARENA_NEW(arena, const struct formula *, metrics->count);
	struct selection operands = {.arena = arena, .catalog = catalog};
	struct vendor_names names = {.selection = &operands};
	const size_t first = items->count;
	const struct access *access;

	for (size_t i = 0; i < metrics->count; i++) {
		const struct vendor_metric *metric = metrics->items[i];
		struct listed_item item = describe_metric(arena, metric);

		if (!vendor_metric_applies(catalog, metric) ||
		    !(listing_wants(arena, pattern, &item) || is_in_metric_group(metric, pattern)))
			continue;
		if (vendor_metric_parse(&names, metric, &formulas[items->count - first]))
			item.access =
				(struct access){.status = STATUS_NOT_SUPPORTED,
			                        .reason = arena_strdup(arena, error_message())};
		*ARENA_PUSH(arena, items->items, items->count) = item;
	}
	operands.events = names.events;
	operands.event_count = names.event_count;
	TRY(probe_selection(&operands, dry, &access));
	for (size_t i = first; i < items->count; i++)
		if (!items->items[i].access.reason)
			items->items[i].access =
				metric_access(&operands, access, formulas[i - first]);
	list_groups(catalog, pattern, items);
	return 0;
}
