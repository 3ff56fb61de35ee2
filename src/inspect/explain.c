/* --explain: prints the counters that a request would open. */
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "counter/attr.h"
#include "inspect/inspect.h"
#include "report/report.h"
#include "run/setup.h"

static const char *cpus_of(struct arena *arena, const struct pmu *pmu, const struct target *target,
                           bool hybrid)
{
	struct cpulist cpus = {0};

	if (pmu->kind == PMU_SHARED || (!target->cpus.count && hybrid && pmu->cpus.count))
		return cpulist_format(arena, &pmu->cpus);
	for (size_t i = 0; i < target->cpus.count; i++)
		if (!pmu->cpus.count || cpulist_has(&pmu->cpus, target->cpus.ids[i]))
			cpulist_add(arena, &cpus, target->cpus.ids[i]);
	return cpus.count ? cpulist_format(arena, &cpus) : target->cpus.count ? "none" : "any";
}

static const char *name_of(const struct plan *plan, const struct counter_group *group,
                           const struct member *member)
{
	if (member->event != NO_INDEX)
		return plan->selection->events[member->event].name;
	if (member->samples)
		return plan->options.sample_event->name;
	for (size_t i = 0; i < group->member_count; i++)
		if (group->members[i].encoding->leader)
			return "slots";
	return "cycles";
}

/* The fields between cpus and name appear only where they differ from the default. */
static void explain_member(const struct plan *plan, size_t group, const struct member *member,
                           const char *cpus)
{
	const struct perf_event_attr attr = member_attr(plan, member);

	printf("group=%zu pmu=%s type=%" PRIu32 " config=0x%" PRIx64 " config1=0x%" PRIx64
	       " cpus=%s",
	       group, member->encoding->pmu->name, member->encoding->type, member->encoding->config,
	       member->encoding->config1, cpus);
	if (member->encoding->config2)
		printf(" config2=0x%" PRIx64, member->encoding->config2);
	if (attr.exclude_user || attr.exclude_kernel)
		printf(" modes=%s%s%s", attr.exclude_user ? "" : "u",
		       attr.exclude_kernel ? "" : "k", attr.exclude_hv ? "" : "h");
	if (attr.exclude_guest || attr.exclude_host)
		printf(" only=%s", attr.exclude_guest ? "host" : "guest");
	if (attr.precise_ip)
		printf(" precise=%u", (unsigned)attr.precise_ip);
	if (plan->groups[group].turn != ALWAYS_ON)
		printf(" turn=%d", plan->groups[group].turn);
	printf(" name=%s\n", name_of(plan, &plan->groups[group], member));
}

static void explain_groups(const struct setup *setup)
{
	const struct plan *plan = &setup->plan;

	for (size_t i = 0; i < plan->group_count; i++) {
		const struct counter_group *group = &plan->groups[i];
		const bool hybrid = group->pmu->kind == PMU_CORE &&
		                    catalog_cores(setup->selection.catalog)->count > 1;
		const char *cpus =
			cpus_of(setup->machine->arena, group->pmu, &setup->target, hybrid);

		for (size_t j = 0; j < group->member_count; j++)
			explain_member(plan, i, &group->members[j], cpus);
	}
}

/* Prints each of the translator's events once for each term, with the term's weight. */
static void explain_translated(const struct schedule *schedule, const struct selection *selection)
{
	for (size_t i = 0; i < schedule->event_count; i++) {
		const struct scheduled_event *event = &schedule_events(schedule)[i];

		for (size_t j = 0; event->is_translated && j < TRANSLATOR_EVENTS; j++)
			if (event->weights[j] != 0)
				printf("pmu=%s config=0x%zx weight=%g modes=u name=%s\n",
				       translator_pmu.name, j, (double)event->weights[j],
				       selection->events[i].name);
	}
}

int inspect_request(struct machine *machine, const struct request *request)
{
	struct setup setup = {0};
	const struct cpulist *pin = &setup.target.pin;
	struct result result;

	TRY(setup_plan(machine, request, &setup));
	explain_groups(&setup);
	explain_translated(setup.plan.schedule, &setup.selection);
	for (size_t i = 0; i < pin->count; i++)
		printf("%s%d%s", i ? "," : "pin=", pin->ids[i], i + 1 < pin->count ? "" : "\n");
	result_init(&result, machine->arena);
	result_describe_plan(&result, &setup.plan);

	const struct strings notes = notes_in_words(machine->arena, &result);

	print_notes(machine->arena, &notes);
	return 0;
}
