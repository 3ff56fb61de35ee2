#include "counter/schedule.h"

#include <assert.h>
#include <string.h>

#include "counter/attr.h"

static struct scheduled_counter flatten_member(const struct plan *plan, const struct member *member,
                                               bool user_reads)
{
	const struct encoding *encoding = member->encoding;
	struct scheduled_counter counter = {
		.attr = member_attr(plan, member),
		.event = member->event,
		.term = encoding->term,
		.weight = encoding->weight,
		.pmu_kind = encoding->pmu->kind,
		.time = encoding_time(encoding),
		.needs_slots = encoding->leader,
		.samples = member->samples,
	};

	/* Arm refuses user-space reads together with the other terms of config1. */
	if (user_reads && counter.pmu_kind == PMU_CORE && !counter.attr.config1)
		counter.attr.config1 = pmu_user_read_bits(encoding->pmu);
	return counter;
}

static void flatten_groups(const struct plan *plan, struct schedule *schedule, bool user_reads)
{
	struct scheduled_counter *counters = (void *)schedule_counters(schedule);
	struct scheduled_group *groups = (void *)schedule_groups(schedule);
	size_t counter_count = 0, cpu_count = 0;

	for (size_t i = 0; i < plan->group_count; i++) {
		const struct counter_group *group = &plan->groups[i];
		const struct cpulist *cpus = &group->pmu->cpus;

		groups[i] =
			(struct scheduled_group){group->pmu->kind,    group->set,  group->pinned,
		                                 group->exclusive,    group->turn, counter_count,
		                                 group->member_count, cpu_count,   cpus->count,
		                                 group->cgroup_number};
		for (size_t j = 0; j < group->member_count; j++)
			counters[counter_count++] =
				flatten_member(plan, &group->members[j], user_reads);
		for (size_t j = 0; j < cpus->count; j++)
			schedule_cpus(schedule, &groups[i]).ids[j] = cpus->ids[j];
		cpu_count += cpus->count;
	}
}

static void flatten_events(const struct plan *plan, struct schedule *schedule)
{
	struct scheduled_event *events = (void *)schedule_events(schedule);

	for (size_t i = 0; i < schedule->event_count; i++) {
		const struct event *event = &plan->selection->events[i];

		events[i] = (struct scheduled_event){.status = plan->access[i].status,
		                                     .modes = plan->access[i].modes,
		                                     .is_level = event->is_level,
		                                     .one_core_type = event->one_core_type};
		memcpy(events[i].name, event->name, strnlen(event->name, sizeof events->name - 1));
		events[i].is_translated =
			event_is_translated(event) && events[i].status == STATUS_EXACT;
		for (size_t j = 0; events[i].is_translated && j < event->encoding_count; j++) {
			const struct encoding *term = &event->encodings[j];

			assert(term->pmu == &translator_pmu && term->config < TRANSLATOR_EVENTS);
			events[i].weights[term->config] += (float)term->weight;
		}
	}
}

const struct schedule *schedule_make(struct arena *arena, const struct plan *plan, bool user_reads)
{
	struct schedule head = {.group_count = plan->group_count,
	                        .event_count = plan->selection->event_count,
	                        .sharing = plan->options.sharing,
	                        .turn_count = plan->turn_count,
	                        .multiplexed = plan_is_multiplexed(plan),
	                        .sampled = plan->options.sample_event,
	                        .no_scale = plan->options.no_scale,
	                        .is_instrumented = plan->selection->catalog->is_instrumented};

	for (size_t i = 0; i < plan->group_count; i++) {
		head.counter_count += plan->groups[i].member_count;
		head.cpu_count += plan->groups[i].pmu->cpus.count;
		head.has_core_types |= i && plan->groups[i].set == plan->groups[i - 1].set;
	}
	head.size = sizeof head + head.counter_count * sizeof(struct scheduled_counter) +
	            head.group_count * sizeof(struct scheduled_group) +
	            head.event_count * sizeof(struct scheduled_event) +
	            head.cpu_count * sizeof(int);
	struct schedule *schedule = arena_alloc(arena, 1, head.size);

	*schedule = head;
	flatten_groups(plan, schedule, user_reads);
	flatten_events(plan, schedule);
	return schedule;
}

void schedule_translate(const struct schedule *schedule, const struct translator_counts *difference,
                        uint64_t duration_ns, struct scaled_count *counts)
{
	for (size_t i = 0; i < schedule->event_count; i++) {
		const struct scheduled_event *event = &schedule_events(schedule)[i];

		if (!event->is_translated)
			continue;
		counts[i] = (struct scaled_count){.running_ns = duration_ns};
		for (size_t j = 0; j < TRANSLATOR_EVENTS; j++)
			counts[i].value += (long double)difference->events[j] * event->weights[j];
	}
}
