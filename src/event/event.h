/*
 * This folder turns the name of an event into the perf_event_attr fields that count it.
 *
 * syntax.c parses perf's event syntax. resolve.c looks the name up among the kernel's generic
 * events (generic.c), the built-in tables for this CPU model (model.c), vendors' JSON lists
 * (vendor/), sysfs (pmu.c) and tracefs (tracepoint.c). encode.c then sets the config bits.
 * Other folders call catalog_resolve() in lookup.c, and this header has its result.
 */
#pragma once

#include <errno.h>

#include "event/pmu.h"

/* One counter: the fields of perf_event_attr that say what it counts. */
struct encoding {
	const struct pmu *pmu; /* there is one object per PMU, so pointers can be compared */
	uint32_t type, bp_type;
	uint64_t config, config1, config2;
	unsigned precise_ip; /* it applies only if the counter is sampled */
	/*
	 * An event is the weighted sum of its terms, which are numbered from 0. Most events have
	 * one. A core term has one encoding for each core type that can count it. Any other term
	 * has a single encoding, so each box of an uncore PMU is a separate term.
	 */
	size_t term;
	double weight;                 /* includes sysfs's .scale */
	const struct encoding *leader; /* `slots`, if this top-down event needs it as leader */
};

/* Times that no counter measures. They are encoded in config1 of the software event `dummy`. */
enum dummy_time {
	TIME_NONE,
	TIME_IDLE, /* see counter/counters.c */
	/* Totals of a whole run: see collect/rusage.c. */
	TIME_DURATION,
	TIME_USER,
	TIME_SYSTEM,
};

enum mode {
	MODE_USER = 1 << 0,
	MODE_KERNEL = 1 << 1,
	MODE_HYPERVISOR = 1 << 2,
	MODE_GUEST = 1 << 3,
	MODE_HOST = 1 << 4,
	MODE_NOT_IDLE = 1 << 5,
	PRIVILEGE_MODES = MODE_USER | MODE_KERNEL | MODE_HYPERVISOR,
};

struct event {
	const char *name;        /* as asked for */
	const char *generic;     /* perf's first name for it ("context-switches"), or NULL */
	const char *description; /* never NULL */
	const char *code;        /* short, for headings: "0xc7" */
	const char *unit;        /* "", "ns", "Joules", "MiB" */
	struct encoding *encodings;
	size_t encoding_count;
	const char *absent; /* why it has no encoding, in words that do not name the event */
	int absent_errno;   /* ENOENT, or EACCES if its definition may not be read */
	bool needs_pmu;     /* it is absent because the machine has no core PMU at all */
	unsigned modes;     /* from modifiers, --user and --os; 0 leaves the choice to pcount */
	bool pinned;        /* :D */
	bool exclusive;     /* :e */
	bool weak;          /* :W: its braces are dropped if their events do not fit together */
	bool most_precise;  /* :P: precise_ip is lowered until the kernel accepts it */
	bool has_modifiers;
	bool is_system_call;    /* a tracepoint that the kernel books to user mode */
	bool needs_pebs;        /* it counts nothing unless PEBS samples it */
	bool per_core;          /* the term percore */
	bool is_hidden;         /* it has no row, and is counted only for its metrics */
	const char *short_name; /* without a copy's #2 or the braces' modifiers; or NULL */
	const char *filter;     /* a tracepoint's, or NULL */
	const char *cgroup;     /* the only one to count it in, where "" is the root; or NULL */
	unsigned cgroup_number; /* that one's place among the target's cgroups, from 1; else 0 */
	bool one_core_type;     /* the user chose to count on one core PMU only */
	bool is_level;          /* sysfs's .snapshot: a current value, not a running count */
};

/* A placeholder for a name that cannot be resolved. */
static inline struct event absent_event(struct arena *arena, const char *name, const char *cause)
{
	return (struct event){name,
	                      .description = "",
	                      .code = "-",
	                      .unit = "",
	                      .absent = arena_strdup(arena, cause),
	                      .absent_errno = ENOENT};
}

/* Whether a term of the event takes a counter of a core. */
static inline bool event_is_on_core(const struct event *event)
{
	for (size_t i = 0; i < event->encoding_count; i++)
		if (event->encodings[i].pmu->kind == PMU_CORE)
			return true;
	return false;
}

/* Whether the translator counts it. All its terms are then the translator's. */
static inline bool event_is_translated(const struct event *event)
{
	return event->encoding_count && event->encodings->pmu->kind == PMU_TRANSLATOR;
}
