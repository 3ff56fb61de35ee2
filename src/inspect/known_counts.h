/* Small workloads with known counts, which --doctor measures. */
#pragma once

#include <stdint.h>

#include "base/text.h"

struct known_count {
	const char *work; /* a description, for the report */
	void (*run)(uint64_t rounds);
	uint64_t rounds;
	const char *group; /* the group that has the metric, or NULL for an event */
	const char *name;  /* the event or metric to check */
	double expected;
	double scale; /* the tolerance is a fraction of this */
};

struct known_counts {
	struct known_count *items;
	size_t count;
};

/* Lists the checks whose workloads this CPU can run. */
struct known_counts known_counts(struct arena *arena);
