/* Compares and normalises the names of events and metrics. */
#include "event/names.h"

#include <fnmatch.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

static int fold(char letter)
{
	if (letter >= 'A' && letter <= 'Z')
		return letter - 'A' + 'a';
	return letter == '.' ? '_' : letter;
}

bool word_is(const char *word, size_t length, const char *name)
{
	for (size_t i = 0; i < length; i++)
		if (fold(word[i]) != fold(name[i]))
			return false;
	return !name[length];
}

bool same_name(const char *a, const char *b)
{
	while (*a && fold(*a) == fold(*b))
		a++, b++;
	return !*a && !*b;
}

const char *folded(struct arena *arena, const char *name)
{
	char *const copy = arena_strdup(arena, name);

	for (char *letter = copy; *letter; letter++)
		*letter = (char)fold(*letter);
	return copy;
}

const char *look_up(const char *const pairs[][2], const char *name)
{
	while ((*pairs)[0] && !same_name((*pairs)[0], name))
		pairs++;
	return (*pairs)[1];
}

bool glob_matches(const char *pattern, const char *name)
{
	return !fnmatch(pattern, name, FNM_CASEFOLD);
}

bool is_glob(const char *text)
{
	return strpbrk(text, "*?[");
}

const char *with_underscores(char *text)
{
	char *end = text;

	for (const char *at = trim(text); *at; at++) {
		if ((unsigned char)*at > ' ' && *at != '\x7f')
			*end++ = *at;
		else if (end == text || end[-1] != '_')
			*end++ = '_';
	}
	*end = '\0';
	return text;
}

int parse_metric_title(struct arena *arena, const char *title, const char **name, const char **unit)
{
	char *text = trim(arena_strdup(arena, title));
	char *open = strrchr(text, '['), *close = strrchr(text, ']');

	*unit = "";
	if (open && close > open && !close[1]) {
		*open = *close = '\0';
		*unit = with_underscores(open + 1);
	}
	*name = with_underscores(text);
	if (!**name)
		*name = *unit;
	return **name ? 0 : FAIL(EINVAL, "the metric has no name");
}
