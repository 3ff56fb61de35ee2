/* A set holds terms of events that count at the same time: one kernel group per core type. */
#pragma once

#include "counter/probe.h"

struct term {
	size_t event, index;
};

struct terms {
	struct term *items;
	size_t count;
};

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
/* The worst fit among those groups. */
enum fit set_fit(const struct plan *plan, const struct set *set);
