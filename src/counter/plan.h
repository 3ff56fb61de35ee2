/*
 * This folder turns selected events into counts.
 *
 * plan_make() probes what the kernel allows (access.c, probe.c), and packs the events into groups
 * that it will really run (pack.c, set.c). After that the plan never changes. counters.c opens its
 * schedule on tasks or CPUs, and reads snapshots of raw words. scaler.c turns those into a count
 * for each event, by time_enabled and time_running. rings.c reads the kernel's ring buffers.
 *
 * An event is a weighted sum of terms, each of which takes one counter. Most events have one term.
 * A set is a list of terms that count at the same time; it becomes one kernel group for each core
 * type. A turn is the sets that are enabled together under -rotate, or in one pass of --exact.
 */
#pragma once

#include "counter/schedule.h"
#include "metric/selection.h"

struct member {
	size_t event; /* NO_INDEX for a counter that only leads, samples or keeps time */
	const struct encoding *encoding;
	unsigned modes; /* the modes of such a counter; 0 means all */
	bool samples;   /* under --every, it samples the group and is used to read it */
};

/* One kernel group. The first member leads it. */
struct counter_group {
	const struct pmu *pmu; /* the PMU that decides where and when it runs */
	struct member *members;
	size_t member_count;
	size_t set; /* the index of its set */
	bool pinned, exclusive;
	int turn;               /* under -rotate and --exact, when it counts; else ALWAYS_ON */
	unsigned cgroup_number; /* if not 0, it counts only in that cgroup of the sites, from 1 */
};

/* What the kernel allows for an event. */
struct access {
	enum status status; /* exact, not-supported or not-permitted */
	const char *reason; /* for the last two: the cause and the smallest fix */
	unsigned modes;     /* what is really counted */
	const char *cpus;   /* on a hybrid CPU, those that can count it: "P" */
	bool narrowed;      /* to user mode, for lack of privilege */
};

struct plan_options {
	enum sharing sharing;
	const struct event *sample_event; /* if set, it is added to each group */
	bool cycles_column;               /* add cycles or a clock, for rates per cycle */
	bool fall_back;      /* add the software defaults if nothing asked for can be counted */
	bool for_own_thread; /* for libpcount, so check for a dead PMU now */
	bool no_scale;       /* leave multiplexed counts as they were counted */
	bool dry;            /* open nothing: go by the number of counters that the model has */
};

struct plan {
	struct selection *selection;
	struct plan_options options;
	struct access *access; /* one per event */
	size_t asked_count;    /* the events before an added cycles column */
	size_t cycles_column;  /* NO_INDEX if there is none */
	struct counter_group *groups;
	size_t group_count;
	int turn_count;       /* 0 if every group is always on */
	bool knows_privilege; /* the next two have been probed */
	bool user_only;       /* the kernel lets us count nothing else */
	int denied;           /* the error with which the kernel refuses everything, or 0 */
	const struct schedule *schedule;
};

/* May add events to the selection, and allocates from its arena. */
int plan_make(struct selection *selection, const struct plan_options *options, struct plan *plan);
/* The number of unpinned sets on the core PMU. If there are several, they must share it. */
size_t plan_core_sets(const struct plan *plan);
/* Whether the kernel shares the core's counters among those sets. */
bool plan_is_multiplexed(const struct plan *plan);
/* Whether an event for one core type is multiplexed. Scaling it needs a clock group on each CPU. */
bool plan_needs_each_cpu(const struct plan *plan);
/* Whether the core PMU could run that many copies of this plan's groups at the same time. */
bool plan_fits_copies(const struct plan *plan, size_t copies);
/* Whether the event counts for a whole socket, as uncore events do. */
bool event_is_shared(const struct event *event);
/* The event_probe that asks the running kernel. It is in probe.c. */
bool event_opens(struct catalog *catalog, const struct event *event, bool must_move);
