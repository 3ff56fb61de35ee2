/* Lists of strings, and helpers for text and UTF-8. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"

struct strings {
	const char **items;
	size_t count;
};

/* Keeps the pointer, not a copy. */
void strings_add(struct arena *arena, struct strings *list, const char *text);
void strings_add_format(struct arena *arena, struct strings *list, const char *format, ...)
	PRINTF_LIKE(3);
bool strings_has(const struct strings *list, const char *text);
/* Adds a formatted string, unless the list already has it. */
void strings_add_once(struct arena *arena, struct strings *list, const char *format, ...)
	PRINTF_LIKE(3);
/* Cuts at every separator; empty pieces are kept. */
struct strings strings_split(struct arena *arena, const char *text, char separator);
/* Lines may end in LF, CRLF or CR. */
struct strings strings_lines(struct arena *arena, const char *text);
char *strings_join(struct arena *arena, const struct strings *list, const char *separator);
/* For messages: "a, b, c and 9 more". */
char *strings_summary(struct arena *arena, const struct strings *list);

/* Returns "; did you mean a or b?" with the known names closest to `wrong`, or "" if none is. */
const char *suggest_nearest(struct arena *arena, const char *wrong, const struct strings *known);

/* Either may be NULL. */
bool same_text(const char *a, const char *b);
bool starts_with(const char *text, const char *prefix);
/* Drops white space from both ends, in place. */
char *trim(char *text);

/* U+FFFD. Every format shows one for each byte that is not part of valid UTF-8. */
#define UTF8_REPLACEMENT "\xef\xbf\xbd"

/* The length of the first character, from 1 to 4 bytes, or 0 if it is not valid UTF-8. */
size_t utf8_length(const char *text);
