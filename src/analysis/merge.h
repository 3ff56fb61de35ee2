/* Combines results that have the same columns: the runs of a series, or the ranks of a job. */
#pragma once

#include "result/result.h"

enum merge_kind { MERGE_RUNS /* into means */, MERGE_RANKS /* into sums */ };

struct merge;

/* The result borrows the arena, heading, columns and timeline of the part that is added first. */
struct merge *merge_begin(struct result *result, const struct result *first, enum merge_kind kind);
/* Keeps no pointer into the part. If left_out is set, it flags the totals not to be added. */
void merge_add(struct merge *merge, const struct result *part, const bool *left_out);
/* Call result_finish() next. */
void merge_end(struct merge *merge);
/* The same into a copy, which holds until another part is added. */
void merge_so_far(const struct merge *merge, struct result *copy);

/* Adds the total of a finished result with the same columns as a row: a rank, or a point. */
struct row *row_add_part(struct result *result, enum row_kind kind, const struct result *part);
/* Turns the result of a first point into that of a sweep, with no values and no points yet. */
void clear_for_points(struct result *result);

/* The sum of some finished rows, with no id. Its time is the longest, or spans the tasks' lives. */
struct row *rows_sum(const struct result *result, struct arena *arena, struct rows rows);
