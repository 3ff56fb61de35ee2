#include "result/command_line.h"

#include <string.h>

/* A linker's command line can be longer than all the rest of a report. */
enum { LONGEST_IN_FULL = 600, HEAD_BYTES = 350, TAIL_BYTES = 150 };

static const char *shell_word(struct arena *arena, const char *word)
{
	if (*word && !strpbrk(word, " \t\n\"'\\$`&|;<>()[]{}*?#~!"))
		return word;

	const struct strings pieces = strings_split(arena, word, '\'');

	return arena_format(arena, "'%s'", strings_join(arena, &pieces, "'\\''"));
}

static size_t start_of_character(const char *text, size_t at)
{
	while (at && (text[at] & 0xc0) == 0x80)
		at--;
	return at;
}

const char *command_line(struct arena *arena, const struct strings *command)
{
	struct strings words = {0};

	for (size_t i = 0; i < command->count; i++)
		strings_add(arena, &words, shell_word(arena, command->items[i]));

	const char *line = strings_join(arena, &words, " ");

	if (strlen(line) <= LONGEST_IN_FULL)
		return line;

	const size_t head = start_of_character(line, HEAD_BYTES);
	const size_t tail = start_of_character(line, strlen(line) - TAIL_BYTES);

	return arena_format(arena, "%.*s [%zu bytes left out] %s", (int)head, line, tail - head,
	                    line + tail);
}
