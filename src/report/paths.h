/* From the name that the user gave an output to the file of this process. */
#pragma once

#include "result/result.h"

/* Expands %r, %h, %p, %j and %%. */
int path_expand(struct arena *arena, const char *pattern, const struct host *host,
                const char **path);
/* Whether other ranks of this job, given the same pattern, would write to the same file. */
bool path_is_shared(const char *pattern, const char *path, const struct host *host);
/* Of the ranks that share a path, one keeps it; run.json becomes run.3.json for the others. */
const char *path_for_rank(struct arena *arena, const char *path, const struct host *host);
