#include "result/layout.h"

#include <math.h>

#include "analysis/estimate.h"

static struct column describe(const struct plan *plan, size_t index)
{
	const struct event *event = &plan->selection->events[index];
	const struct access *access = &plan->access[index];

	return (struct column){
		.name = event->name,
		.unit = event->unit,
		.description = event->description,
		.code = event->code,
		.user = access->modes & MODE_USER,
		.kernel = access->modes & MODE_KERNEL,
		.narrowed = access->narrowed,
		.socket_wide = event_is_shared(event),
		.is_level = event->is_level,
		.hit_cost_ns = estimate_hit_cost_ns(event),
		.unasked = index >= plan->asked_count,
	};
}

void result_layout(struct result *result, const struct plan *plan)
{
	const struct selection *selection = plan->selection;
	struct arena *arena = result->arena;

	result->column_count = selection->event_count;
	result->cycles_column = plan->cycles_column;
	result->metrics = selection->metrics;
	result->metric_count = selection->metric_count;
	result->columns = ARENA_NEW(arena, struct column, result->column_count);
	figures_allocate(result, &result->total);
	for (size_t i = 0; i < result->column_count; i++) {
		result->columns[i] = describe(plan, i);
		result->total.counts[i] = (struct count){
			.value = NAN, .status = plan->access[i].status, .error95 = NAN};
	}
	for (size_t i = 0; i < selection->bundle_count; i++) {
		const struct bundle *bundle = &selection->bundles[i];

		if (bundle->name)
			*ARENA_PUSH(arena, result->legends, result->legend_count) =
				(struct legend){bundle->name, bundle->asked_as, bundle->events,
			                        bundle->event_count};
	}
}
