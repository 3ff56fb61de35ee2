/* Whether events and groups can be counted here, for the listings and the doctor. */
#pragma once

#include "counter/plan.h"
#include "metric/groupfile.h"

/* One for each selected event. If dry, nothing is opened. */
int probe_selection(struct selection *selection, bool dry, const struct access **access);

struct group_verdict {
	struct group group;
	struct selection selection; /* what it counts here */
	const char *works;          /* "yes", "partly" or "no" */
	const char *reason;         /* for the last two */
};

/* Fails only if there is no such group, or its file has a mistake. */
int probe_group(struct catalog *catalog, const char *word, event_probe *probe,
                struct group_verdict *verdict);
