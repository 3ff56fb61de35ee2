#include "lib/own.h"

#include "counter/probe.h"

static void refuse_dead_pmu(struct plan *plan)
{
	const struct selection *selection = plan->selection;

	for (size_t i = 0; i < selection->event_count; i++) {
		const char *fault = probe_false_zero(selection->catalog, &selection->events[i]);

		if (fault && plan->access[i].status == STATUS_EXACT) {
			plan->access[i].status = STATUS_NOT_SUPPORTED;
			plan->access[i].reason = fault;
		}
	}
}

uint64_t own_counters_prepare(struct plan *plan)
{
	for (size_t i = 0; i < plan->group_count; i++) {
		if (plan->groups[i].pmu->kind == PMU_CORE) {
			refuse_dead_pmu(plan);
			return catalog_user_read_bits(plan->selection->catalog,
			                              plan->groups[i].pmu);
		}
	}
	return 0;
}

static void ask_for_user_reads(void *bits, const struct member *member,
                               struct perf_event_attr *attr)
{
	/* Arm refuses them together with some other terms. */
	if (member && member->encoding->pmu->kind == PMU_CORE && !attr->config1)
		attr->config1 = *(const uint64_t *)bits;
}

int own_counters_open(struct plan *plan, uint64_t user_read_bits, struct counters *counters)
{
	const struct sites this_thread = {
		.pids = &(pid_t){0},
		.pid_count = 1,
		.tasks_only = true,
		.adjust = ask_for_user_reads,
		.context = &user_read_bits,
	};

	return counters_open(plan, &this_thread, counters);
}
