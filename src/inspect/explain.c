/* --explain: the counters that a request would open. */
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "count/attr.h"
#include "inspect/inspect.h"
#include "run/audit.h"
#include "run/session.h"
#include "run/target.h"

static const char *cpus_of(struct arena *arena, const struct pmu *pmu, const struct target *target,
                           bool only_type)
{
	struct cpulist cpus = {0};

	if (pmu->kind == PMU_SHARED || (!target->cpus.count && !only_type && pmu->cpus.count))
		return cpulist_format(arena, &pmu->cpus);
	for (size_t i = 0; i < target->cpus.count; i++)
		if (!pmu->cpus.count || cpulist_has(&pmu->cpus, target->cpus.ids[i]))
			cpulist_add(arena, &cpus, target->cpus.ids[i]);
	return cpus.count ? cpulist_format(arena, &cpus) : target->cpus.count ? "none" : "any";
}

/* The fields after the name appear only where they differ from the default. */
static void explain_member(const struct plan *plan, size_t group, const struct member *member,
                           const char *cpus)
{
	const struct perf_event_attr attr = member_attr(plan, member);
	const bool helps = member->event == NO_INDEX;
	const char *helper = plan->groups[group].member_count > 1 ? "slots" : "cycles";

	printf("group=%zu pmu=%s type=%" PRIu32 " config=0x%" PRIx64 " config1=0x%" PRIx64
	       " cpus=%s",
	       group, member->encoding->pmu->name, member->encoding->type, member->encoding->config,
	       member->encoding->config1, cpus);
	if (member->encoding->config2)
		printf(" config2=0x%" PRIx64, member->encoding->config2);
	if (attr.exclude_user || attr.exclude_kernel)
		printf(" modes=%s%s%s", attr.exclude_user ? "" : "u",
		       attr.exclude_kernel ? "" : "k", attr.exclude_hv ? "" : "h");
	if (plan->groups[group].turn != ALWAYS_ON)
		printf(" turn=%d", plan->groups[group].turn);
	printf(" name=%s\n", helps ? helper : plan->selection->events[member->event].name);
}

int inspect_request(struct machine *machine, const struct request *request)
{
	struct selection selection;
	const struct pmu *const *cores;
	struct target target;
	struct plan plan;

	TRY(target_resolve(machine, request, &target));
	TRY(request_plan(machine, request, &selection, &plan));
	if (request->strict)
		TRY(audit_strict_plan(&plan));
	for (size_t i = 0; i < plan.group_count; i++) {
		const struct counter_group *group = &plan.groups[i];
		const bool only_type = group->pmu->kind != PMU_CORE ||
		                       catalog_core_pmus(selection.catalog, &cores) == 1;

		for (size_t j = 0; j < group->member_count; j++)
			explain_member(&plan, i, &group->members[j],
			               cpus_of(machine->arena, group->pmu, &target, only_type));
	}
	for (size_t i = 0; i < target.pin.count; i++)
		printf("%s%d%s", i ? "," : "pin=", target.pin.ids[i],
		       i + 1 < target.pin.count ? "" : "\n");
	plan_notes(&plan, machine->arena, &selection.notes);
	for (size_t i = 0; i < selection.notes.count; i++)
		fprintf(stderr, "note: %s\n", selection.notes.items[i]);
	return 0;
}
