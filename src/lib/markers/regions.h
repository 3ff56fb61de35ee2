/*
 * The markers, pcount_region_begin() and pcount_region_end(). They run the same instructions
 * between their two readings on every call, so their cost can be measured and subtracted.
 *
 * recorder.c keeps each thread's state, calibrate.c measures the cost, and region_sums.c lets a
 * thread read its own records.
 */
#pragma once

#include "lib/markers/recorder.h"
#include "lib/process.h"

/*
 * The markers' work, for a name that is not NULL. As LIKWID's markers do, these return -EFAULT if
 * nothing is measured, or if the region to end is not open.
 */
__attribute__((noinline)) int marker_begin(const char *name);
__attribute__((noinline)) int marker_end(const char *name);

/*
 * Excludes the library's work since the `paused` reading from the open regions. `region` supplies
 * the cost of the two readings, and may be NULL.
 */
void exclude_pause(struct recorder *recorder, const struct thread_region *region);
/* Adds the open call of `region`, up to the `paused` reading, to the record of `checkpoint`. */
void add_checkpoint(struct recorder *recorder, const struct thread_region *region,
                    struct thread_region *checkpoint);
