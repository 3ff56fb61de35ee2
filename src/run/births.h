/*
 * The kernel shares counters within each task, and a new one starts with the same set on them as
 * its parent. So short tasks show some sets only their beginnings, and others only their ends.
 */
#pragma once

#include "counter/plan.h"
#include "result/result.h"

/* The threads and processes that this machine has started so far; NAN if that is not known. */
double births_so_far(void);
/* Widens the estimates' bounds for that many tasks started during the run, or fewer. */
void births_widen_bounds(struct result *result, const struct plan *plan, double births);
