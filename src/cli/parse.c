/* Parses argv into struct options, as the dialect's table directs. */
#include <assert.h>
#include <getopt.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "cli/options.h"

/* getopt_long() returns FIRST_ROW + i for the long option in row i, clear of any letter. */
#define FIRST_ROW 256

static int read_time(const struct option_row *row, const char *text, uint64_t *ns)
{
	assert(text);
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

static int store(struct arena *arena, const struct option_row *row, const char *text,
                 struct options *options)
{
	void *const field = (char *)options + row->field;
	const char **const earlier = field;

	if (row->argument && text && !*text)
		return FAIL(EINVAL, "the argument is empty");
	if (row->replaces)
		*(struct strings *)field = (struct strings){0};
	switch (row->value) {
	case VALUE_NONE:
	case VALUE_REFUSED:
		break;
	case VALUE_CALL:
		return row->call(arena, text, options);
	case VALUE_FLAG:
	case VALUE_NEGATION:
		*(bool *)field = row->value == VALUE_FLAG;
		break;
	case VALUE_COUNT:
		++*(unsigned *)field;
		break;
	case VALUE_BIT:
		*(unsigned *)field |= 1U << row->low;
		break;
	case VALUE_TEXT:
		if (*earlier && !same_text(*earlier, text) && !options->dialect->last_value_wins)
			return FAIL(EINVAL, "given twice, as '%s' and '%s'", *earlier, text);
		*earlier = text;
		break;
	case VALUE_TEXTS:
		strings_add(arena, field, text);
		break;
	case VALUE_LIST:
		for (char *rest = arena_strdup(arena, text); rest;)
			strings_add(arena, field, strsep(&rest, ","));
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
	const struct option_row *row = &options->dialect->rows[index];

	if (row->value == VALUE_REFUSED)
		return FAIL(EINVAL, "--%s is not supported: %s", row->name, row->help);
	options->given[index] = true;
	options->action = MAX(options->action, row->selects);
	if (store(arena, row, text, options) < 0)
		return FAIL(EINVAL, "%s: %s", option_spelling(arena, row), error_message());
	return 0;
}

/* The row for a value that getopt_long() returned, or NO_INDEX. */
static size_t row_for(const struct dialect *dialect, int value)
{
	for (size_t i = 0; value && i < dialect->row_count; i++)
		if (value == dialect->rows[i].letter || value == FIRST_ROW + (int)i)
			return i;
	return NO_INDEX;
}

static int reject_option(struct arena *arena, const struct dialect *dialect, const char *word)
{
	const char *name = arena_strndup(arena, word, strcspn(word, "="));
	/* -stats is a misspelt word, and not the letter -s with a value. */
	const bool is_word = word[1] == '-' || strspn(word + 1, "abcdefghijklmnopqrstuvwxyz") > 2;
	const char *answer =
		answer_peer_option(arena, is_word ? name : arena_strndup(arena, word, 2));
	struct strings known = {0}, candidates = {0};

	if (row_for(dialect, optopt) != NO_INDEX) {
		const struct option_row *row = &dialect->rows[row_for(dialect, optopt)];

		return FAIL(EINVAL, "%s takes %s", option_spelling(arena, row),
		            row->argument ? row->argument : "no argument");
	}
	if (answer && dialect == &own_dialect)
		return FAIL(EINVAL, "%s", answer);
	for (size_t i = 0; i < dialect->row_count; i++) {
		const char *whole = arena_format(arena, "--%s", dialect->rows[i].name);

		strings_add(arena, &known, whole);
		if (dialect->rows[i].single_dash)
			strings_add(arena, &known, dialect->rows[i].single_dash);
		if (starts_with(whole, name))
			strings_add(arena, &candidates, whole);
	}
	if (candidates.count > 1)
		return FAIL(EINVAL, "%s is ambiguous: %s", name,
		            strings_summary(arena, &candidates));
	return FAIL(EINVAL, "unknown option %s%s", name,
	            strlen(name) > 2 ? suggest_nearest(arena, name, &known)
	                             : arena_format(arena, "; see %s --help", dialect->name));
}

/* Rewrites -Stats and its like as long options, or getopt_long() would read them as letters. */
static void expand_single_dash(struct arena *arena, const struct dialect *dialect, char **word)
{
	const char *const text = *word, *const value = strchrnul(text, '=');

	for (size_t i = 0; i < dialect->row_count; i++) {
		const struct option_row *row = &dialect->rows[i];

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

static int argument_rule(const struct option_row *row)
{
	if (!row->argument)
		return no_argument;
	return option_needs_argument(row) ? required_argument : optional_argument;
}

static int parse_words(struct arena *arena, int argc, char **argv, struct options *options)
{
	const struct dialect *dialect = options->dialect;
	struct option *longs = ARENA_NEW(arena, struct option, dialect->row_count + 1);
	char *letters = ARENA_NEW(arena, char, 2 * dialect->row_count + sizeof "+:");
	char *end = stpcpy(letters, "+:");
	char **words = arena_copy(arena, argv, (size_t)argc + 1, sizeof *argv);

	options->given = ARENA_NEW(arena, bool, dialect->row_count);
	for (size_t i = 0; i < dialect->row_count; i++) {
		const struct option_row *row = &dialect->rows[i];

		longs[i] = (struct option){row->name, argument_rule(row), NULL, FIRST_ROW + (int)i};
		if (row->letter)
			*end++ = row->letter;
		if (row->letter && row->argument)
			*end++ = ':';
	}
	while (optind < argc) {
		expand_single_dash(arena, dialect, &words[optind]);

		const char *word = words[optind];
		const int value = getopt_long(argc, words, letters, longs, NULL);
		const size_t index = row_for(dialect, value);

		if (index != NO_INDEX)
			TRY(apply(arena, index, optarg, options));
		else if (value != -1)
			return reject_option(arena, dialect, word);
		else if (optind < argc && take_operand(arena, argv[optind], options))
			optind++;
		else
			break;
	}
	for (int i = optind; i < argc; i++)
		strings_add(arena, &options->request.command, argv[i]);
	return dialect->validate(arena, options);
}

/* Takes `perf stat`, and also `perf --version`, which scripts run to see if there is a perf. */
static int parse_perf_command(struct arena *arena, int argc, char **argv, struct options *options)
{
	const char *command = argc > 1 ? argv[1] : "--help";

	if (!strcmp(command, "stat"))
		return parse_words(arena, argc - 1, argv + 1, options);
	if (!strcmp(command, "--version") || !strcmp(command, "-v") || !strcmp(command, "version"))
		options->action = ACTION_VERSION;
	else if (!strcmp(command, "--help") || !strcmp(command, "-h"))
		options->action = ACTION_HELP;
	else
		return FAIL(EINVAL, "this perf is pcount, which has perf stat but not perf %s%s",
		            command,
		            !strcmp(command, "list")     ? "; use pcount --list"
		            : !strcmp(command, "record") ? "; use pcount --profile"
		                                         : "");
	return 0;
}

int options_parse(struct arena *arena, int argc, char **argv, struct options *options)
{
	const char *program = argc ? basename(argv[0]) : "";
	const bool is_perf = !strcmp(program, "perf");

	options->dialect = is_perf || !strcmp(program, perf_stat_dialect.name) ? &perf_stat_dialect
	                                                                       : &own_dialect;
	return (is_perf ? parse_perf_command : parse_words)(arena, argc, argv, options);
}
