/* What the intervals show besides their sum: statistics, ratios, and the run's course over time. */
#pragma once

#include "analysis/timeline.h"
#include "analysis/totals.h"

struct interval_stats;

/* The statistics grow in the cells of the result's total. */
struct interval_stats *interval_stats_begin(struct result *result,
                                            const struct totals_options *options);
void interval_stats_add(struct interval_stats *intervals, const struct reading *reading);
void interval_stats_break(struct interval_stats *intervals);
/* Call it after a break. */
void interval_stats_end(struct interval_stats *intervals);
