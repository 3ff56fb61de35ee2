/*
 * The part of a plan that opening and scaling need: which counters form which groups, and when each
 * group runs. It is one block of memory with no pointers, and it never changes. So all threads can
 * share it, and memcpy() hands it to another process.
 */
#pragma once

#include <linux/perf_event.h>

#include "counter/count.h"
#include "event/event.h"
#include "translate/events.h"

#define ALWAYS_ON (-1)

/* How groups that do not fit at once share the counters: by multiplexing, -rotate or --exact. */
enum sharing { SHARE_BY_KERNEL, SHARE_BY_ROTATION, SHARE_BY_PASSES };

struct scheduled_event {
	char name[64];      /* for messages; a longer one is cut */
	enum status status; /* exact unless probing found that it cannot be counted */
	unsigned modes;
	bool is_level, one_core_type;
	bool is_translated; /* it has no counter, and is this sum of the translator's events: */
	float weights[TRANSLATOR_EVENTS];
};

struct scheduled_counter {
	struct perf_event_attr attr; /* what it counts, and in which modes */
	size_t event;                /* NO_INDEX if it only leads, samples or keeps time */
	size_t term;                 /* its index in the event */
	double weight;
	enum pmu_kind pmu_kind;
	enum dummy_time time; /* the time that this dummy event stands for, if any */
	bool needs_slots;     /* it is a top-down event, which the kernel derives from `slots` */
	bool samples;         /* under --every its overflows sample the group */
};

/* One kernel group. Its first counter leads it. */
struct scheduled_group {
	enum pmu_kind pmu_kind; /* of the PMU that decides where and when it runs */
	size_t set;             /* the index of its set */
	bool pinned, exclusive;
	int turn; /* under -rotate and --exact, when it counts; else ALWAYS_ON */
	size_t first_counter, counter_count;
	size_t first_cpu, cpu_count; /* its PMU's CPUs; a core PMU with none covers all */
	unsigned cgroup_number; /* if not 0, it counts only in that cgroup of the sites, from 1 */
};

/* The counters, groups, events and CPUs follow it in memory, in that order. */
struct schedule {
	size_t size; /* in bytes, with all that follows */
	size_t counter_count, group_count, event_count, cpu_count;
	enum sharing sharing;
	int turn_count;   /* 0 if every group is always on */
	bool multiplexed; /* by the kernel */
	bool sampled;     /* under --every */
	bool no_scale;
	bool has_core_types; /* a set has several groups, one for each type of core */
	bool is_instrumented;
};

struct plan;

/* With `user_reads`, it enables reads from user space on PMUs that need a config bit for that. */
const struct schedule *schedule_make(struct arena *arena, const struct plan *plan, bool user_reads);
/* Sets the counts of the translator's events from what it counted in that time. Others stay. */
void schedule_translate(const struct schedule *schedule, const struct translator_counts *difference,
                        uint64_t duration_ns, struct scaled_count *counts);

static inline const struct scheduled_counter *schedule_counters(const struct schedule *schedule)
{
	return (const void *)(schedule + 1);
}

static inline const struct scheduled_group *schedule_groups(const struct schedule *schedule)
{
	return (const void *)(schedule_counters(schedule) + schedule->counter_count);
}

/* The counters of one group. */
static inline const struct scheduled_counter *schedule_members(const struct schedule *schedule,
                                                               const struct scheduled_group *group)
{
	return schedule_counters(schedule) + group->first_counter;
}

static inline const struct scheduled_event *schedule_events(const struct schedule *schedule)
{
	return (const void *)(schedule_groups(schedule) + schedule->group_count);
}

static inline struct cpulist schedule_cpus(const struct schedule *schedule,
                                           const struct scheduled_group *group)
{
	int *cpus = (void *)(schedule_events(schedule) + schedule->event_count);

	return (struct cpulist){cpus + group->first_cpu, group->cpu_count};
}

/* Whether -rotate switches that group on and off. The group may be NULL. */
static inline bool schedule_rotates(const struct schedule *schedule,
                                    const struct scheduled_group *group)
{
	return group && group->turn != ALWAYS_ON && schedule->sharing == SHARE_BY_ROTATION;
}
