/* Results as JSON documents: --json writes one, --from and --baseline read them. */
#pragma once

#include <stdio.h>

#include "analysis/totals.h"

/* Each ends with a newline. A document is one line if `compact`; an interval always is. */
void result_save(const struct result *result, bool compact, FILE *out);
void interval_save(const struct result *result, const struct interval *interval, FILE *out);

enum { SAVED_MAX_BYTES = 512 << 20 };

/* A document, after any number of intervals. The text is overwritten; the path is for messages. */
int result_parse(struct arena *arena, const char *path, char *text, struct result *result);
int result_load(struct arena *arena, const char *path, struct result *result);
