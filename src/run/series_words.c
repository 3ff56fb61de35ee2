#include "run/series_words.h"

#include <string.h>

#include "base/error.h"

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
