/* What a tally learns from intervals besides totals: statistics, ratios and the run's shape. */
#pragma once

#include "analysis/totals.h"

struct intervals;

/* The statistics grow in the result's total.counts. */
struct intervals *intervals_begin(struct result *result, const struct tally_options *options);
void intervals_add(struct intervals *intervals, const struct reading *reading);
void intervals_break(struct intervals *intervals);
/* After a break, once the totals stand. */
void intervals_end(struct intervals *intervals);
