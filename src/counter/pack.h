/* Sorts the terms of events into sets that fit the counters, and makes kernel groups of them. */
#pragma once

#include "counter/plan.h"

struct packer {
	struct plan *plan;
	struct arena scratch;
	struct set *sets;
	size_t set_count;
	bool counter_is_held; /* by someone else: a set opened, and did not run */
};

/* Packs every event that plan.access allows. Fails if events in braces cannot count together. */
int pack_events(struct packer *packer);
/* Packs one more event, unless that would take a counter from the others. */
bool pack_spare(struct packer *packer, size_t event);
/* Fills in the plan's groups and turns. */
void pack_finish(struct packer *packer);
