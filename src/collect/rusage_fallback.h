/* Totals for events that have no counter: from wait4, or the elapsed time. */
#pragma once

#include "counter/plan.h"
#include "result/result.h"

/* Before the run: flags their columns. has_usage: wait4 will know of just what is counted. */
void stand_ins_choose(struct result *result, const struct plan *plan, bool has_usage);
/* From the result's elapsed time and usage. */
void stand_ins_fill(struct result *result, const struct plan *plan);
/* For a command that left children running. */
void stand_ins_miss_children(struct result *result, const struct plan *plan);
