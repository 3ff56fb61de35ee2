/* --sweep: from lists of values to the commands that are run. */
#pragma once

#include "run/request.h"

/* One combination of the parameters' values. Each text has them in place of {NAME}. */
struct sweep_point {
	struct point point;
	const char *label;            /* "n=4,level=9" */
	const char *pin, *pre, *post; /* may be NULL */
};

/* Fills in request->repeat.points. The first sweep varies slowest. */
int sweep_expand(struct arena *arena, struct request *request);
