/* How the names of events and metrics are written and compared. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* Letter case is ignored, and '.' and '_' are alike. */
bool same_name(const char *a, const char *b);
/* The same, for a word of that length within a longer text. */
bool word_is(const char *word, size_t length, const char *name);
/* The spelling that all the same names share. */
const char *folded(struct arena *arena, const char *name);
/* A shell glob that ignores case. */
bool glob_matches(const char *pattern, const char *name);
bool is_glob(const char *text);

#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* "Data volume [GB]" gives Data_volume and GB. A unit alone is the name too. */
int parse_metric_title(struct arena *arena, const char *title, const char **name,
                       const char **unit);
