/*
 * Packs the terms of events into sets that fit the counters (pack.c), and makes kernel groups of
 * each set (set.c). plan.h defines these words.
 */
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
	const struct pmu *pmu; /* see term_pmu() */
	bool pinned, exclusive;
	int turn;
	unsigned cgroup_number;
};

static inline bool is_core(const struct set *set)
{
	return set->pmu && set->pmu->kind == PMU_CORE;
}

struct packer {
	struct plan *plan;
	struct arena scratch;
	struct set *sets;
	size_t set_count;
	bool counter_is_held; /* by another user of the PMU: a set opened but did not run */
};

/* Packs every event that plan.access allows. Fails if events in braces cannot count together. */
int pack_events(struct packer *packer);
/* The step of pack_events() that keeps each vendor's metric in one set. */
void pack_metrics(struct packer *packer);
/* Adds core events to the set with that index, if they fit. The next free index is a new set. */
bool pack_into(struct packer *packer, size_t index, const size_t *events, size_t count);
/* Packs one more event, but only if the sets that exist have room for it. */
bool pack_spare(struct packer *packer, size_t event);
/* Fills in the plan's groups and turns. */
void pack_finish(struct packer *packer);

/* The PMU whose counter the term needs, or NULL. All core types map to the first. */
const struct pmu *term_pmu(const struct plan *plan, struct term term);
/* Appends the set's kernel groups to the array. */
void set_groups(const struct plan *plan, const struct set *set, struct arena *arena,
                struct counter_group **groups, size_t *count);
/* The worst fit among those groups. */
enum fit set_fit(const struct plan *plan, const struct set *set);
