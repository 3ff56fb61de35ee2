/* Turns the raw words of a snapshot into a count for each event, scaled for multiplexing. */
#pragma once

#include "counter/counters.h"

/* It points only to the schedule, so it works for any counters with the same snapshot layout. */
struct scaler;

/* Says which rows of a breakdown each open group is added to. NO_INDEX means no row. */
struct scaler_rows {
	size_t row_count, kind_count;
	const size_t *rows; /* kind_count rows for each open group */
};

/* rows may be NULL. */
struct scaler *scaler_make(struct arena *arena, const struct counters *counters,
                           const struct scaler_rows *rows);
/*
 * Returns the counts since the previous call, given a snapshot of running totals. There is one
 * count per event for the total, and then as many for each row. They are valid until the next call.
 */
const struct scaled_count *scaler_advance(struct scaler *scaler, const uint64_t *snapshot);
/* The same for the last snapshot. */
const struct scaled_count *scaler_finish(struct scaler *scaler, const uint64_t *snapshot);
/*
 * The same for a difference of two snapshots, or a sum of differences. Earlier calls have no
 * effect. With several core types, it is exact only if the first group was read last at the start
 * and first at the end.
 */
const struct scaled_count *scaler_measure(struct scaler *scaler, const uint64_t *difference);
/* Returns by how much the counts from scaler_advance() exceed the final snapshot. */
const struct scaled_count *scaler_excess(struct scaler *scaler, const uint64_t *snapshot);
