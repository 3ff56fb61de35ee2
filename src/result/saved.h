/* Results as JSON documents: --json writes one, --from and --baseline read them. */
#pragma once

#include <stdio.h>

#include "result/tally.h"

/* Each ends with a newline. A document is one line if `compact`; an interval always is. */
void result_save(const struct result *result, bool compact, FILE *out);
void interval_save(const struct result *result, const struct interval *interval, FILE *out);

/* One saved run, or the merge of several as the ranks of one job. */
int result_load(struct arena *arena, const struct strings *paths, struct result *result);
