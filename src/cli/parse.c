/* Parses argv into struct options, as the option table directs. */
#include <getopt.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "cli/options.h"

/* getopt_long() returns FIRST_ROW + i for the long option in row i, clear of any letter. */
#define FIRST_ROW 256

static int read_time(const struct option_row *row, const char *text, uint64_t *ns)
{
	if (row->value == VALUE_DELAY && !strcmp(text, "-1")) {
		*ns = DELAY_UNTIL_ENABLED;
		return 0;
	}
	TRY(parse_duration(text, row->value == VALUE_TIME ? 0 : NS_PER_MS, ns));
	if (*ns < row->low)
		return FAIL(ERANGE, "%s is less than the minimum of %lluus", text,
		            row->low / NS_PER_US);
	return 0;
}

static int store(struct arena *arena, const struct option_row *row, const char *text, void *field)
{
	struct strings pieces;

	if (row->argument && !*text)
		return FAIL(EINVAL, "the argument is empty");
	switch (row->value) {
	case VALUE_NONE:
		break;
	case VALUE_FLAG:
		*(bool *)field = true;
		break;
	case VALUE_COUNT:
		++*(unsigned *)field;
		break;
	case VALUE_BIT:
		*(unsigned *)field |= 1U << row->low;
		break;
	case VALUE_TEXT:
		if (*(const char **)field && strcmp(*(const char **)field, text))
			return FAIL(EINVAL, "given twice, as '%s' and '%s'", *(const char **)field,
			            text);
		*(const char **)field = text;
		break;
	case VALUE_TEXTS:
		strings_add(arena, field, text);
		break;
	case VALUE_LIST:
		pieces = strings_split(arena, text, ',');
		for (size_t i = 0; i < pieces.count; i++)
			strings_add(arena, field, pieces.items[i]);
		break;
	case VALUE_NUMBER:
		return parse_unsigned(text, row->low, row->high, field);
	case VALUE_TIME:
	case VALUE_TIME_OR_MS:
	case VALUE_DELAY:
		return read_time(row, text, field);
	}
	return 0;
}

static int apply(struct arena *arena, size_t index, const char *text, struct options *options)
{
	const struct option_row *row = &option_table[index];

	options->given[index] = true;
	options->action = MAX(options->action, row->selects);
	if (store(arena, row, text, (char *)options + row->field) < 0)
		return FAIL(EINVAL, "%s: %s", option_spelling(arena, row), error_message());
	return 0;
}

/* The row for a value that getopt_long() returned, or NO_INDEX. */
static size_t row_for(int value)
{
	for (size_t i = 0; value && i < option_count; i++)
		if (value == option_table[i].letter || value == FIRST_ROW + (int)i)
			return i;
	return NO_INDEX;
}

static int reject_option(struct arena *arena, const char *word)
{
	const char *name = arena_strndup(arena, word, strcspn(word, "="));
	struct strings known = {0}, candidates = {0};

	if (row_for(optopt) != NO_INDEX) {
		const struct option_row *row = &option_table[row_for(optopt)];

		return FAIL(EINVAL, "%s takes %s", option_spelling(arena, row),
		            row->argument ? row->argument : "no argument");
	}
	for (size_t i = 0; i < option_count; i++) {
		const char *whole = arena_format(arena, "--%s", option_table[i].name);

		strings_add(arena, &known, whole);
		if (option_table[i].single_dash)
			strings_add(arena, &known, option_table[i].single_dash);
		if (starts_with(whole, name))
			strings_add(arena, &candidates, whole);
	}
	if (candidates.count > 1)
		return FAIL(EINVAL, "%s is ambiguous: %s", name,
		            strings_summary(arena, &candidates));
	return FAIL(EINVAL, "unknown option %s%s", name,
	            strlen(name) > 2 ? suggest_nearest(arena, name, &known)
	                             : "; see pcount --help");
}

/* Rewrites -Stats and its like as long options, or getopt_long() would read them as letters. */
static void expand_single_dash(struct arena *arena, char **word)
{
	const char *const text = *word, *const value = strchrnul(text, '=');

	for (size_t i = 0; i < option_count; i++) {
		const struct option_row *row = &option_table[i];

		if (row->single_dash && starts_with(text, row->single_dash) &&
		    text + strlen(row->single_dash) == value)
			*word = arena_format(arena, "--%s%s", row->name, value);
	}
}

/* --from and the listings take operands among the options. Any other operand starts the command. */
static bool take_operand(struct arena *arena, const char *word, struct options *options)
{
	const bool lists = options->action == ACTION_LIST || options->action == ACTION_LIST_GROUPS;

	if (options->action == ACTION_FROM)
		strings_add(arena, &options->output.from, word);
	else if (lists && !options->pattern)
		options->pattern = word;
	else
		return false;
	return true;
}

int options_parse(struct arena *arena, int argc, char **argv, struct options *options)
{
	struct option *longs = ARENA_NEW(arena, struct option, option_count + 1);
	char *letters = ARENA_NEW(arena, char, 2 * option_count + sizeof "+:");
	char *end = stpcpy(letters, "+:");
	char **words = arena_copy(arena, argv, (size_t)argc + 1, sizeof *argv);

	options->given = ARENA_NEW(arena, bool, option_count);
	for (size_t i = 0; i < option_count; i++) {
		const struct option_row *row = &option_table[i];

		longs[i] =
			(struct option){row->name, row->argument ? required_argument : no_argument,
		                        NULL, FIRST_ROW + (int)i};
		if (row->letter)
			*end++ = row->letter;
		if (row->letter && row->argument)
			*end++ = ':';
	}
	while (optind < argc) {
		expand_single_dash(arena, &words[optind]);

		const char *word = words[optind];
		const int value = getopt_long(argc, words, letters, longs, NULL);
		const size_t index = row_for(value);

		if (index != NO_INDEX)
			TRY(apply(arena, index, optarg, options));
		else if (value != -1)
			return reject_option(arena, word);
		else if (optind < argc && take_operand(arena, argv[optind], options))
			optind++;
		else
			break;
	}
	for (int i = optind; i < argc; i++)
		strings_add(arena, &options->request.command, argv[i]);
	return options_validate(arena, options);
}
