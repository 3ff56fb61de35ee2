/* Where perf stat's dialect selects other events than pcount's own. */
#pragma once

#include "metric/selection.h"

/* The options of perf stat's dialect that choose events. */
struct perf_choice {
	struct selection_rules rules; /* perf_stat_rules; first, so that they find the rest */
	bool no_defaults;             /* -n */
	bool merges_core_types;       /* --hybrid-merge */
	bool splits_boxes;            /* -A */
	const char *core_type;        /* --cputype */
	struct strings filters;       /* one for each -e so far, and NULL if that has none */
	struct strings cgroups;       /* -G: one for each event so far */
	/* The events of this many -e are in the first cgroup, unless they have their own. */
	size_t lists_in_first_cgroup;
};

extern const struct selection_rules perf_stat_rules;
