/* Folds results with the same columns into one: the runs of a series, or the ranks of a job. */
#pragma once

#include "result/result.h"

enum pool_kind { POOL_RUNS /* into means */, POOL_RANKS /* into sums */ };

struct pool;

/* The result borrows the arena, heading, layout and timeline of the part that is added first. */
struct pool *pool_begin(struct result *result, const struct result *first, enum pool_kind kind);
/* Keeps no pointer into the part. left_out, if set, flags the columns that are not to be added. */
void pool_add(struct pool *pool, const struct result *part, const bool *left_out);
void pool_end(struct pool *pool);
