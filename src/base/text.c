/* Lists of strings, spelling suggestions and UTF-8 validation. */
#include "base/text.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

enum { SUMMARY_ITEMS = 8, MAX_SUGGESTIONS = 3, MAX_COMPARED_LENGTH = 128 };

void strings_add(struct arena *arena, struct strings *list, const char *text)
{
	*ARENA_PUSH(arena, list->items, list->count) = text;
}

void strings_add_format(struct arena *arena, struct strings *list, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	strings_add(arena, list, arena_vformat(arena, format, args));
	va_end(args);
}

bool strings_has(const struct strings *list, const char *text)
{
	for (size_t i = 0; i < list->count; i++)
		if (!strcmp(list->items[i], text))
			return true;
	return false;
}

void strings_add_once(struct arena *arena, struct strings *list, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const char *text = arena_vformat(arena, format, args);
	va_end(args);
	if (!strings_has(list, text))
		strings_add(arena, list, text);
}

struct strings strings_split(struct arena *arena, const char *text, char separator)
{
	const char separators[] = {separator, '\0'};
	struct strings list = {0};

	for (char *rest = arena_strdup(arena, text); rest;)
		strings_add(arena, &list, strsep(&rest, separators));
	return list;
}

struct strings strings_lines(struct arena *arena, const char *text)
{
	struct strings lines = {0};

	while (*text) {
		const char *end = text + strcspn(text, "\r\n");

		strings_add(arena, &lines, arena_strndup(arena, text, (size_t)(end - text)));
		text = end + (*end != '\0') + starts_with(end, "\r\n");
	}
	return lines;
}

char *strings_join(struct arena *arena, const struct strings *list, const char *separator)
{
	size_t size = 1;

	for (size_t i = 0; i < list->count; i++)
		size += strlen(list->items[i]) + strlen(separator);

	char *const text = arena_alloc(arena, size, 1);
	char *end = text;

	for (size_t i = 0; i < list->count; i++)
		end = stpcpy(stpcpy(end, i ? separator : ""), list->items[i]);
	return text;
}

char *strings_summary(struct arena *arena, const struct strings *list)
{
	const struct strings shown = {list->items, MIN(list->count, SUMMARY_ITEMS)};
	char *text = strings_join(arena, &shown, ", ");

	if (shown.count == list->count)
		return text;
	return arena_format(arena, "%s and %zu more", text, list->count - shown.count);
}

/* The Levenshtein distance, ignoring case. */
static size_t edit_distance(const char *a, const char *b)
{
	const size_t length = strnlen(b, MAX_COMPARED_LENGTH);
	size_t row[MAX_COMPARED_LENGTH + 1];

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (size_t i = 0; a[i] && i < MAX_COMPARED_LENGTH; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			const bool differ =
				tolower((unsigned char)a[i]) != tolower((unsigned char)b[j - 1]);
			const size_t gap = MIN(row[j], row[j - 1]) + 1;
			const size_t best = MIN(gap, diagonal + differ);

			diagonal = row[j];
			row[j] = best;
		}
	}
	return row[length];
}

const char *suggest_nearest(struct arena *arena, const char *wrong, const struct strings *known)
{
	const size_t length = strlen(wrong);
	const size_t furthest = (length + 3) / 3;
	size_t best = furthest;
	struct strings nearest = {0};

	for (size_t i = 0; i < known->count; i++) {
		size_t distance = edit_distance(wrong, known->items[i]);

		if (length >= 3 && strcasestr(known->items[i], wrong))
			distance = MIN(distance, furthest);
		if (distance < best) {
			best = distance;
			nearest.count = 0;
		}
		if (distance == best && nearest.count < MAX_SUGGESTIONS)
			strings_add_once(arena, &nearest, "%s", known->items[i]);
	}
	if (!nearest.count)
		return "";
	return arena_format(arena, "; did you mean %s?", strings_join(arena, &nearest, " or "));
}

bool same_text(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

size_t utf8_length(const char *text)
{
	static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
	const unsigned char *bytes = (const unsigned char *)text;

	if (*bytes < 0x80)
		return 1;
	if (*bytes < 0xc0 || *bytes > 0xf4)
		return 0;

	const size_t length = *bytes < 0xe0 ? 2 : *bytes < 0xf0 ? 3 : 4;
	uint32_t code = *bytes & (0x7fU >> length);

	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3fU);
	}
	if (code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return length;
}
