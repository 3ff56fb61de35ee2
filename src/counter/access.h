/* Decides, before anything runs, whether and in which modes each event can be counted. */
#pragma once

#include "counter/plan.h"

struct prober {
	struct plan *plan;
	int denied; /* the error with which the kernel refuses everything, or 0 */
};

void prober_open(struct prober *prober, struct plan *plan);
/* Appends to plan.access for the next event, and drops its encodings that do not open. */
int prober_next(struct prober *prober, size_t index);
