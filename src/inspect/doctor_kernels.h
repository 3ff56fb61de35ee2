/* Small pieces of work whose counts are known, and where each count should appear. */
#pragma once

#include <stdint.h>

#include "base/text.h"

struct known_count {
	const char *work; /* in words */
	void (*run)(uint64_t rounds);
	uint64_t rounds;
	const char *group;  /* NULL to count the figure as an event */
	const char *figure; /* an event, or a metric of the group */
	double expected;
	double scale; /* what the error is a fraction of */
};

struct known_counts {
	struct known_count *items;
	size_t count;
};

/* Those that this CPU can run. */
struct known_counts known_counts(struct arena *arena);
