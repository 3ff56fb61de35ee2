/* How the names of events and metrics are written and compared. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* Compares two names, ignoring case and treating '.' and '_' as equal. */
bool same_name(const char *a, const char *b);
/* The same, for a word of that length within a longer text. */
bool word_is(const char *word, size_t length, const char *name);

/* A fast test that most different names fail. */
static inline bool same_initial(const char *a, const char *b)
{
	return (*a | ' ') == (*b | ' ');
}

/* The canonical spelling of a name, for use as a hash key. */
const char *folded(struct arena *arena, const char *name);
/* What a list of pairs, which ends with NULL, gives for that name; or NULL. */
const char *look_up(const char *const pairs[][2], const char *name);
/* A shell glob that ignores case. */
bool glob_matches(const char *pattern, const char *name);
bool is_glob(const char *text);

#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* In place: each run of spaces and control characters becomes one '_'. */
const char *with_underscores(char *text);
/* Splits "Data volume [GB]" into Data_volume and GB. With only a unit, that is also the name. */
int parse_metric_title(struct arena *arena, const char *title, const char **name,
                       const char **unit);
