/* Measures the markers' own cost, and keeps it from biasing multiplexed counts. */
#pragma once

#include "lib/markers/recorder.h"

/*
 * Measures what a region's markers cost, by calling them with nothing in between. This also faults
 * in the memory that later calls use. The region must not be open.
 */
void calibrate(struct recorder *recorder, struct thread_region *region, const char *name);
/* Whether the cost of a read has changed, or a group that calibration missed has since run. */
bool calibration_is_due(const struct recorder *recorder, const struct thread_region *region);

/*
 * Gives all short calls the same time in recorder->now. Multiplexed counts are scaled by time, but
 * much of a short call's time is the markers' own, which depends on the groups that are running.
 * `start` is the call's first reading.
 */
void equalise_short_call(const struct recorder *recorder, struct thread_region *region,
                         const uint64_t *start);
