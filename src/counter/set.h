/* A set holds terms of events that count at the same time: one kernel group per core type. */
#pragma once

#include "counter/plan.h"

struct term {
	size_t event, index;
};

struct terms {
	struct term *items;
	size_t count;
};

enum fit { FIT_OPENS, FIT_RUNS };

struct set {
	struct terms terms;
	const struct pmu *domain; /* whose counters it takes; see term_domain() */
	bool pinned;
	int turn;
};

/* The PMU whose counter a term takes, or NULL. The first core PMU stands for all. */
const struct pmu *term_domain(const struct plan *plan, struct term term);
bool terms_have(const struct terms *terms, struct term term);

/* Appends the set's kernel groups to the array. */
void set_groups(const struct plan *plan, const struct set *set, struct arena *arena,
                struct counter_group **groups, size_t *count);
bool set_fits(const struct plan *plan, const struct set *set, enum fit fit);
