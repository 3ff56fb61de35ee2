/* Replaces the arguments of processes that may hold secrets with "...". */
#include <string.h>
#include <unistd.h>

#include "result/result.h"

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define PATH_CHARACTERS LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-"
#define HIDDEN "..."

enum { LONGEST_OPTION_NAME = 40 };

/* A build's files may be in another folder or deleted by now, so their endings count too. */
static bool names_file(const char *word)
{
	static const char *const endings[] = {
		".c",  ".h", ".cc",  ".cpp", ".cxx", ".hpp", ".cu",   ".s",  ".S",  ".o",  ".a",
		".so", ".f", ".f90", ".F90", ".rs",  ".go",  ".java", ".py", ".js", ".ts", ".sh"};
	const char *ending = strrchr(word, '.');

	if (ending && !word[strspn(word, PATH_CHARACTERS)])
		for (size_t i = 0; i < LENGTH(endings); i++)
			if (!strcmp(ending, endings[i]))
				return true;
	return !access(word, F_OK);
}

/* The length of "--name=" or "-n", where a value may follow at once; 0 if it is no option. */
static size_t option_length(const char *word)
{
	if (!starts_with(word, "--"))
		return *word == '-' ? strnlen(word, 2) : 0;

	const size_t length = strspn(word, LOWER_CASE "0123456789-");

	if (length > LONGEST_OPTION_NAME || (word[length] && word[length] != '='))
		return 0;
	return length + (word[length] == '=');
}

/* A process may write a whole title over its first argument, so that is cut at a space. */
static const char *without_secret(struct arena *arena, const char *word, bool is_program)
{
	const size_t kept = is_program ? strcspn(word, " ") : option_length(word);

	/* One character, as in -O2, is no secret. */
	if (strnlen(word + kept, 2) < 2 || names_file(word + (is_program ? 0 : kept)))
		return word;
	return arena_format(arena, "%.*s" HIDDEN, (int)kept, word);
}

static bool is_command(const struct result *result, const struct strings *arguments)
{
	bool same = arguments->count == result->command.count;

	for (size_t i = 0; same && i < arguments->count; i++)
		same = !strcmp(arguments->items[i], result->command.items[i]);
	return same;
}

void result_hide_arguments(struct result *result)
{
	for (size_t i = 0; i < result->rows.count; i++) {
		struct strings *arguments = &result->rows.items[i]->arguments, shown = {0};

		if (is_command(result, arguments))
			continue;
		for (size_t j = 0; j < arguments->count; j++) {
			strings_add(result->arena, &shown,
			            without_secret(result->arena, arguments->items[j], !j));
			if (shown.items[j] != arguments->items[j])
				NOTE(result, NOTE_ARGUMENTS_HIDDEN);
		}
		*arguments = shown;
	}
}
