/* --from: checks that saved runs are the ranks of one job, and merges them. */
#pragma once

#include "result/result.h"

/* Reads one saved run, or merges several. */
int job_load(struct arena *arena, const struct strings *paths, struct result *result);
