/* An event as the user named it, and the counters that the kernel needs for it. */
#pragma once

#include "event/pmu.h"

/* One counter: the fields of perf_event_attr that say what it counts. */
struct encoding {
	const struct pmu *pmu; /* one object per PMU, so pointers compare */
	uint32_t type, bp_type;
	uint64_t config, config1, config2;
	/*
	 * An event is the weighted sum of its terms, numbered from 0; most have one. A term on
	 * core PMUs has an encoding for each core type that can count it. Any other term has one
	 * encoding, so each box of an uncore PMU is a term.
	 */
	size_t term;
	double weight;                 /* includes sysfs's .scale */
	const struct encoding *leader; /* `slots`, for top-down events that need it to lead */
};

/* In config1 of the software event `dummy`, these name times that no counter keeps. */
enum dummy_time {
	TIME_NONE,
	TIME_IDLE, /* see counter/idle.h */
	/* Totals of a whole run: see collect/rusage_fallback.h. */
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
};

struct event {
	const char *name;        /* as asked for */
	const char *generic;     /* perf's first name for it ("context-switches"), or NULL */
	const char *description; /* never NULL */
	const char *code;        /* short, for headings: "0xc7" */
	const char *unit;        /* "", "ns", "Joules", "MiB" */
	struct encoding *encodings;
	size_t encoding_count;
	const char *absent; /* why there is no encoding, in words that fit every such event */
	int absent_errno;   /* ENOENT, or EACCES if its definition may not be read */
	unsigned modes;     /* from modifiers, --user and --os; 0 leaves the choice to pcount */
	bool pinned;        /* :D */
	bool one_core_type; /* the user named the PMU, so other core types are not missed */
	bool is_level;      /* sysfs's .snapshot: a reading, not a count */
};
