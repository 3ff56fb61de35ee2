/* Quotes and splits command lines. */
#include "base/shell.h"

#include <string.h>

#include "base/error.h"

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

#define BLANKS " \t\n"

struct splitter {
	const char *in;
	char *out;
};

static int needs_shell(char special)
{
	return FAIL(EINVAL, "'%c' needs a shell: quote it, or use sh -c '...'", special);
}

/* After the backslash. Before a newline, it joins two lines. */
static void copy_escaped(struct splitter *splitter)
{
	if (*splitter->in != '\n')
		*splitter->out++ = *splitter->in;
	splitter->in++;
}

/* After the opening quote. */
static int copy_quoted(struct splitter *splitter, char quote)
{
	for (char letter; (letter = *splitter->in++) != quote;) {
		if (!letter)
			return FAIL(EINVAL, "a quote (%c) is not closed", quote);
		if (quote == '"' && strchr("$`", letter))
			return needs_shell(letter);
		if (quote == '"' && letter == '\\' && strspn(splitter->in, "$`\"\\\n"))
			copy_escaped(splitter);
		else
			*splitter->out++ = letter;
	}
	return 0;
}

static int copy_word(struct splitter *splitter)
{
	if (strchr("~#", *splitter->in))
		return needs_shell(*splitter->in);
	while (!strchr(BLANKS, *splitter->in)) {
		const char letter = *splitter->in++;

		if (strchr("|&;<>()$`*?", letter))
			return needs_shell(letter);
		if (letter == '\'' || letter == '"')
			TRY(copy_quoted(splitter, letter));
		else if (letter == '\\' && *splitter->in)
			copy_escaped(splitter);
		else
			*splitter->out++ = letter;
	}
	*splitter->out++ = '\0';
	return 0;
}

static bool skip_to_word(struct splitter *splitter)
{
	while (strspn(splitter->in, BLANKS) || starts_with(splitter->in, "\\\n"))
		splitter->in++;
	return *splitter->in;
}

int split_words(struct arena *arena, const char *line, struct strings *words)
{
	struct splitter splitter = {line, ARENA_NEW(arena, char, strlen(line) + 1)};

	*words = (struct strings){0};
	while (skip_to_word(&splitter)) {
		strings_add(arena, words, splitter.out);
		TRY(copy_word(&splitter));
	}
	return words->count ? 0 : FAIL(EINVAL, "the command is empty");
}
