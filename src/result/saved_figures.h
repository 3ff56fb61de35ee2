/* The part of the saved format that holds counts and metrics. */
#pragma once

#include "result/codec.h"
#include "result/result.h"

/* "events" and "metrics" of the whole run, which also say what the columns and metrics are. */
void code_total(struct codec *codec, struct result *result);
/* The same keys for an interval, a row or a region. */
void code_figures(struct codec *codec, const struct result *result, struct figures *figures);
/* An object under that key, if there is a spread. */
void code_named_spread(struct codec *codec, const struct result *result, const char *key,
                       struct spread **spread);
/* Members of the current object. */
void code_stats(struct codec *codec, struct stats *stats);
