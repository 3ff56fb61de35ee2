/* Lists of strings, and small helpers for text. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

struct strings {
	const char **items;
	size_t count;
};

/* Keeps the pointer, not a copy. */
void strings_add(struct arena *arena, struct strings *list, const char *text);
/* Adds a formatted line unless the list has it already; for notes. */
void strings_add_once(struct arena *arena, struct strings *list, const char *format, ...)
	PRINTF_LIKE(3);
/* Cuts at every separator; empty pieces are kept. */
struct strings strings_split(struct arena *arena, const char *text, char separator);
char *strings_join(struct arena *arena, const struct strings *list, const char *separator);
/* For messages: "a, b, c and 9 more". */
char *strings_summary(struct arena *arena, const struct strings *list);

/* "; did you mean a or b?" for the known names nearest to a wrong one, or "". */
const char *suggest_nearest(struct arena *arena, const char *wrong, const struct strings *known);

/* Either may be NULL. */
bool same_text(const char *a, const char *b);
bool starts_with(const char *text, const char *prefix);
/* Drops white space from both ends, in place. */
char *trim(char *text);
