#pragma once

#include "result/result.h"

/* One saved run, or the merge of several as the ranks of one job. */
int job_load(struct arena *arena, const struct strings *paths, struct result *result);
