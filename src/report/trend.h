/* One measure of the timeline, in no more steps than a plot has room for. */
#pragma once

#include "result/result.h"

struct trend_step {
	double start_s, end_s;
	struct timeline_cell cell;
};

struct trend {
	struct trend_step *steps;
	size_t count;
};

/* Neighbouring slices merge, and keep their extremes. The index is as for measure_of(). */
struct trend trend_of(struct arena *arena, const struct result *result, size_t measure,
                      size_t most_steps);
