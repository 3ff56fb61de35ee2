/* One variant of a group, worked out for this machine: its events and its parsed formulas. */
#pragma once

#include "metric/select.h"

/* A line of the EVENTSET, or an event that a formula names. */
struct event_candidate {
	struct group_event line; /* a formula's event has no alias */
	struct event event;
	bool is_resolved;    /* not if it is only in parts of formulas that do not apply here */
	bool is_missing_box; /* LIKWID's files name more boxes than most machines have */
	size_t all_boxes;    /* if the line is for one box, how many the machine has; else 0 */
	const char *failure; /* why it cannot be counted, or NULL */
};

struct variant_attempt {
	struct selection *selection;
	struct arena *arena;
	const struct group *group;
	struct bundle *bundle; /* gets the events of the variant that is chosen */
	const struct variant *variant;
	const struct pmu *core; /* for a tree on a hybrid CPU, its type of core; else NULL */
	struct event_candidate *candidates;
	size_t count;
	struct metric *metrics; /* the variant's, with formulas that read the candidates */
	const struct group_formula *parsing;
};

/* Whether a word after EVENTSET holds here, or there is none. */
bool variant_applies(const struct variant_attempt *attempt);
/* Resolves the events and parses the formulas. A metric that is not wanted gets no formula. */
int variant_prepare(struct variant_attempt *attempt);
