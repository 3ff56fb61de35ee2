#include "counter/plan.h"

#include "base/error.h"
#include "counter/access.h"
#include "counter/attr.h"
#include "counter/pack.h"
#include "counter/probe.h"

bool event_is_shared(const struct event *event)
{
	return event->encoding_count && event->encodings->pmu->kind == PMU_SHARED;
}

static int probe_new_events(struct plan *plan)
{
	for (; plan->asked_count < plan->selection->event_count; plan->asked_count++)
		TRY(access_probe(plan, plan->asked_count));
	return 0;
}

static bool plan_counts_anything(const struct plan *plan)
{
	for (size_t i = 0; i < plan->asked_count; i++)
		if (plan->access[i].status == STATUS_EXACT)
			return true;
	return false;
}

/* Finds a requested event with the same encoding, whatever its name. NO_INDEX if there is none. */
static size_t find_counted(const struct plan *plan, const struct event *wanted)
{
	for (size_t i = 0; wanted->encoding_count && i < plan->asked_count; i++) {
		const struct event *event = &plan->selection->events[i];

		if (plan->access[i].status == STATUS_EXACT && !event->one_core_type &&
		    event->encodings->type == wanted->encodings->type &&
		    event->encodings->config == wanted->encodings->config)
			return i;
	}
	return NO_INDEX;
}

static int try_cycles_column(struct plan *plan, struct packer *packer, const char *name)
{
	struct selection *selection = plan->selection;
	struct event wanted;
	size_t index;

	if (catalog_resolve(selection->catalog, name, &wanted) < 0 || !wanted.encoding_count)
		return 0;
	plan->cycles_column = find_counted(plan, &wanted);
	if (plan->cycles_column != NO_INDEX)
		return 0;
	TRY(selection_add(selection, name, &index));
	if (index < plan->asked_count)
		return 0;
	TRY(access_probe(plan, index));
	if (pack_spare(packer, index))
		plan->cycles_column = index;
	else
		selection->event_count--;
	return 0;
}

/* Whether the metric combines a count of user mode only with a clock, which covers all modes. */
static bool mixes_modes(const struct plan *plan, const struct metric *metric)
{
	const size_t *operands = metric->formula->events;
	bool narrowed = false, clock = false;

	for (size_t i = 0; i < metric->formula->event_count; i++) {
		const struct event *event = &plan->selection->events[operands[i]];

		narrowed |= plan->access[operands[i]].narrowed && event_is_on_core(event);
		clock |= event_is_cpu_time(event);
	}
	return narrowed && clock;
}

static void drop_mixed_metrics(struct plan *plan)
{
	struct selection *selection = plan->selection;
	size_t kept = 0;

	for (size_t i = 0; i < selection->metric_count; i++) {
		const struct metric metric = selection->metrics[i];
		const bool mixed = mixes_modes(plan, &metric);

		if (mixed && metric.implied)
			continue;
		if (mixed)
			strings_add_once(
				selection->arena, &selection->notes,
				"%s sets a count of user mode against CPU time in both modes",
				metric.name);
		selection->metrics[kept++] = metric;
	}
	selection->metric_count = kept;
}

static bool wants_only_run_times(const struct plan *plan)
{
	for (size_t i = 0; i < plan->asked_count; i++)
		if (!event_is_run_time(&plan->selection->events[i]))
			return false;
	return plan->asked_count;
}

static int probe_and_pack(struct plan *plan, struct packer *packer)
{
	static const char *const cycles_columns[] = {"cycles", "msr/tsc/", "task-clock"};
	struct selection *selection = plan->selection;

	TRY(probe_new_events(plan));
	if (plan->options.fall_back && !plan_counts_anything(plan) && !wants_only_run_times(plan)) {
		selection_add_software_defaults(selection);
		if (selection->event_count > plan->asked_count)
			strings_add(selection->arena, &selection->notes,
			            "the kernel has a counter for nothing that was asked for, so "
			            "the software defaults were added");
		TRY(probe_new_events(plan));
	}
	drop_mixed_metrics(plan);
	TRY(pack_events(packer));
	for (size_t i = 0; plan->options.cycles_column && i < LENGTH(cycles_columns); i++)
		if (plan->cycles_column == NO_INDEX)
			TRY(try_cycles_column(plan, packer, cycles_columns[i]));
	pack_finish(packer);
	plan->schedule = schedule_make(selection->arena, plan, plan->options.for_own_thread);
	return 0;
}

int plan_make(struct selection *selection, const struct plan_options *options, struct plan *plan)
{
	struct packer packer = {.plan = plan};

	*plan = (struct plan){
		.selection = selection, .options = *options, .cycles_column = NO_INDEX};
	/* The first perf_event_open can take 15 ms, so an instrumented run tries to avoid it. */
	if (!selection->catalog->is_instrumented)
		access_begin(plan);

	const int outcome = probe_and_pack(plan, &packer);

	arena_free(&packer.scratch);
	return outcome;
}

size_t plan_core_sets(const struct plan *plan)
{
	size_t count = 0;

	for (size_t i = 0; i < plan->group_count; i++) {
		const struct counter_group *group = &plan->groups[i];

		count += group->pmu->kind == PMU_CORE && !group->pinned &&
		         !(i && group[-1].set == group->set);
	}
	return count;
}

bool plan_is_multiplexed(const struct plan *plan)
{
	return plan->options.sharing == SHARE_BY_KERNEL && plan_core_sets(plan) > 1;
}

bool plan_needs_each_cpu(const struct plan *plan)
{
	if (!plan_is_multiplexed(plan))
		return false;
	for (size_t i = 0; i < plan->asked_count; i++)
		if (plan->selection->events[i].one_core_type)
			return true;
	return false;
}

bool plan_fits_copies(const struct plan *plan, size_t copies)
{
	bool fits = plan_core_sets(plan) <= 1;

	for (size_t i = 0; fits && i < plan->group_count; i++) {
		const struct counter_group *group = &plan->groups[i];

		fits = group->pmu->kind != PMU_CORE ||
		       (!group->pinned && probe_fit(plan, group, copies) == FIT_RUNS);
	}
	return fits;
}
