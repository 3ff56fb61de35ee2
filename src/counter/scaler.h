/* The one scaling rule: from raw words of a snapshot to an amount per event. */
#pragma once

#include "counter/counters.h"

/* Holds no pointer into the counters, so it serves all that were opened alike. */
struct scaler;

/* The share of an open group's counts that goes to a row of a breakdown: NO_INDEX for none. */
struct scaler_rows {
	size_t row_count, kind_count;
	const size_t *rows; /* kind_count rows for each open group */
};

/* rows may be NULL. */
struct scaler *scaler_make(struct arena *arena, const struct counters *counters,
                           const struct scaler_rows *rows);
/*
 * Gives the amounts since the meter's last reading, from a snapshot of counts so far: one per
 * event, followed by as many for each row. They hold until the next call.
 */
const struct scaled_count *scaler_advance(struct scaler *scaler, const uint64_t *snapshot);
/*
 * The same for a difference of snapshots, or a sum of such, with no memory of earlier calls. On
 * several core types it is exact if the first group was read last at the start and first at the
 * end.
 */
const struct scaled_count *scaler_measure(struct scaler *scaler, const uint64_t *difference);
/* How far the amounts that were handed on go beyond that last snapshot; in the same shape. */
const struct scaled_count *scaler_excess(struct scaler *scaler, const uint64_t *snapshot);
