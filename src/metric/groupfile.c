/* Parses and finds group files. A built-in one is events/groups/NUMBER-NAME.txt. */
#include "metric/groupfile.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/embedded.h"
#include "base/error.h"
#include "event/names.h"
#include "sys/files.h"

#define SPACE " \t\r"

enum { MAX_GROUP_LINES = 1024 };
enum section { IN_HEAD, IN_EVENTSET, IN_METRICS, IN_LONG };

struct group_parser {
	struct arena *arena;
	struct group *group;
	struct variant *variant; /* the one being read */
	enum section section;
	unsigned line;
	struct strings explanation;
};

int group_error_at(const struct group *group, unsigned line)
{
	return FAIL(EINVAL, "%s:%u: %s", group->path ? group->path : group->name, line,
	            error_message());
}

/* Cuts the first word off a trimmed line. */
static char *take_word(char **rest)
{
	char *word = *rest, *end = word + strcspn(word, SPACE);

	*rest = end + strspn(end, SPACE);
	*end = '\0';
	return word;
}

/* LIKWID's counter options, and perf's terms for them. */
static const char *term_for_option(struct arena *arena, char *option)
{
	static const char *const terms[][2] = {
		{"EDGEDETECT", "edge"},      {"THRESHOLD", "cmask"},
		{"INVERT", "inv"},           {"ANYTHREAD", "any"},
		{"IN_TRANSACTION", "in_tx"}, {"IN_TRANSACTION_ABORTED", "in_tx_cp"}};
	const char *name = strsep(&option, "=");

	/* Any other option is passed on as a term. It is rejected later if the PMU lacks it. */
	for (size_t i = 0; i < LENGTH(terms); i++)
		if (same_name(name, terms[i][0]))
			name = terms[i][1];
	return arena_format(arena, "%s=%s", name, option ? option : "1");
}

static const char *with_options(struct arena *arena, const char *event, char *options)
{
	struct strings terms = {0};
	const char *modifiers = "";

	while (options) {
		char *option = strsep(&options, ":");

		if (same_name(option, "KERNEL") || same_name(option, "KERNEL=1"))
			modifiers = ":uk";
		else
			strings_add(arena, &terms, term_for_option(arena, option));
	}
	if (!terms.count)
		return arena_format(arena, "%s%s", event, modifiers);

	const int length = (int)strlen(event);
	const bool has_terms = event[length - 1] == '/';

	return arena_format(arena, "%.*s%c%s/%s", length - has_terms, event, has_terms ? ',' : '/',
	                    strings_join(arena, &terms, ","), modifiers);
}

static const struct group_event *find_alias(const struct variant *variant, const char *alias)
{
	for (size_t i = 0; i < variant->event_count; i++)
		if (same_name(variant->events[i].alias, alias))
			return &variant->events[i];
	return NULL;
}

static int read_event(struct group_parser *parser, char *line)
{
	struct variant *variant = parser->variant;
	char *options = take_word(&line);
	const char *alias = strsep(&options, ":"), *event = take_word(&line);
	const char *flag = trim(strsep(&line, "#"));
	const bool optional = same_name(flag, "optional");

	if (!*event)
		return FAIL(EINVAL,
		            "expected an alias and an event, such as 'PMC0 cycles', not '%.80s'",
		            alias);
	if (*flag && !optional)
		return FAIL(EINVAL, "unexpected '%.80s' after the event", flag);
	if (!isalpha((unsigned char)*alias) || alias[strspn(alias, WORD_LETTERS)] ||
	    same_name(alias, "time"))
		return FAIL(EINVAL,
		            "'%.80s' cannot be an alias: use a letter, then letters, digits or "
		            "'_', and not 'time'",
		            alias);
	if (find_alias(variant, alias))
		return FAIL(EINVAL, "line %u already has the alias %.80s",
		            find_alias(variant, alias)->line, alias);
	*ARENA_PUSH(parser->arena, variant->events, variant->event_count) = (struct group_event){
		parser->line, alias, options ? with_options(parser->arena, event, options) : event,
		optional};
	return 0;
}

/*
 * Finds where the formula starts. LIKWID takes the last word, but here a formula may also have
 * spaces around its operators, and may follow a [unit] directly.
 */
static char *find_formula(char *line)
{
	char *word = line + strlen(line);

	for (;;) {
		while (word > line && !strchr(SPACE "]", word[-1]))
			word--;

		char *gap = word;

		while (gap > line && strchr(SPACE, gap[-1]))
			gap--;
		if (gap == line || !*word)
			return NULL;
		if (gap[-1] == ']' || (!strchr("+-*/^(,", gap[-1]) && !strchr("+-*/^),", *word)))
			return word;
		word = gap;
	}
}

/* LIKWID counts these whether or not the EVENTSET has them, so formulas may use them. */
static void add_fixed_counters(struct group_parser *parser, const char *formula)
{
	static const char *const fixed[][2] = {
		{"FIXC0", "instructions"}, {"FIXC1", "cycles"}, {"FIXC2", "ref-cycles"}};
	struct variant *variant = parser->variant;

	for (size_t i = 0; i < LENGTH(fixed); i++)
		if (strstr(formula, fixed[i][0]) && !find_alias(variant, fixed[i][0]))
			*ARENA_PUSH(parser->arena, variant->events, variant->event_count) =
				(struct group_event){parser->line, fixed[i][0], fixed[i][1], false};
}

static int read_metric(struct group_parser *parser, char *line)
{
	struct variant *variant = parser->variant;
	char *formula = find_formula(line);

	if (!formula)
		return FAIL(EINVAL,
		            "expected a name and a formula, such as 'CPI PMC1/PMC0', not '%.80s'",
		            line);

	struct group_metric *metric =
		ARENA_PUSH(parser->arena, variant->metrics, variant->metric_count);

	metric->line = parser->line;
	metric->formula = formula;
	add_fixed_counters(parser, formula);
	return parse_metric_title(parser->arena,
	                          arena_strndup(parser->arena, line, (size_t)(formula - line)),
	                          &metric->name, &metric->unit);
}

static void begin_variant(struct group_parser *parser, char *tables)
{
	struct group *group = parser->group;

	parser->section = IN_EVENTSET;
	parser->variant = ARENA_PUSH(parser->arena, group->variants, group->variant_count);
	parser->variant->line = parser->line;
	while (*tables)
		strings_add(parser->arena, &parser->variant->tables, take_word(&tables));
}

static void begin_long(struct group_parser *parser, const char *first_line)
{
	parser->section = IN_LONG;
	strings_add(parser->arena, &parser->explanation, first_line);
}

/* The rest of the line if it begins with that word. */
static char *after_keyword(char *line, const char *keyword)
{
	const size_t length = strcspn(line, SPACE);

	return word_is(line, length, keyword) ? trim(line + length) : NULL;
}

/* After the header a keyword must be in capitals or alone, since "Long loads PMC0" is a metric. */
static bool may_be_keyword(const struct group_parser *parser, const char *line)
{
	const size_t length = strcspn(line, SPACE);

	return parser->section == IN_HEAD || !line[length] ||
	       strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == length;
}

/* Returns whether the line began with a keyword. */
static bool read_keyword(struct group_parser *parser, char *line)
{
	char *rest;

	if ((rest = after_keyword(line, "SHORT")))
		parser->group->purpose = rest;
	else if ((rest = after_keyword(line, "EVENTSET")))
		begin_variant(parser, rest);
	else if (!parser->variant)
		return false;
	else if ((rest = after_keyword(line, "METRICS")))
		parser->section = IN_METRICS;
	else if ((rest = after_keyword(line, "NOTE")))
		parser->variant->note = rest;
	else if ((rest = after_keyword(line, "REFUSE")))
		parser->variant->refusal = rest;
	else if ((rest = after_keyword(line, "LONG")))
		begin_long(parser, rest);
	return rest;
}

/* Other lines before the first EVENTSET are ignored: a title, or LIKWID's REQUIRE_NOHT. */
static int read_line(struct group_parser *parser, char *line)
{
	if (parser->line > MAX_GROUP_LINES)
		return FAIL(E2BIG, "more than %d lines come before LONG", MAX_GROUP_LINES);
	if (!*line || *line == '#' ||
	    (may_be_keyword(parser, line) && read_keyword(parser, line)) ||
	    parser->section == IN_HEAD)
		return 0;
	return parser->section == IN_EVENTSET ? read_event(parser, line)
	                                      : read_metric(parser, line);
}

static int check_complete(const struct group *group)
{
	if (!group->variant_count)
		return FAIL(EINVAL, "%s: there is no EVENTSET",
		            group->path ? group->path : group->name);
	for (size_t i = 0; i < group->variant_count; i++) {
		if (!group->variants[i].event_count && !group->variants[i].refusal) {
			error_set("the EVENTSET has no events");
			return group_error_at(group, group->variants[i].line);
		}
	}
	return 0;
}

/* An EVENTSET with no METRICS of its own uses the next one's. */
static void share_metrics(struct group *group)
{
	for (size_t i = group->variant_count; i-- > 1;) {
		struct variant *before = &group->variants[i - 1];

		if (!before->metric_count && !before->refusal) {
			before->metrics = group->variants[i].metrics;
			before->metric_count = group->variants[i].metric_count;
		}
	}
}

/* Lines may end in LF, CRLF or CR. */
static char *take_line(char **rest)
{
	char *line = *rest, *end = line + strcspn(line, "\r\n");

	*rest = end + (*end != '\0') + starts_with(end, "\r\n");
	*end = '\0';
	return line;
}

int group_parse(struct arena *arena, const char *text, struct group *group)
{
	struct group_parser parser = {.arena = arena, .group = group};

	for (char *rest = arena_strdup(arena, text); *rest;) {
		char *line = take_line(&rest);

		parser.line++;
		if (parser.section == IN_LONG)
			strings_add(arena, &parser.explanation, line);
		else if (read_line(&parser, trim(line)))
			return group_error_at(group, parser.line);
	}
	group->explanation = trim(strings_join(arena, &parser.explanation, "\n"));
	share_metrics(group);
	return check_complete(group);
}

#define GROUPS "groups/"
#define SUFFIX ".txt"

enum { MAX_GROUP_FILE = 256 << 10 };

static const char *without_suffix(struct arena *arena, const char *file)
{
	const char *dot = strrchr(file, '.');

	return dot && dot > file && !strcasecmp(dot, SUFFIX)
	               ? arena_strndup(arena, file, (size_t)(dot - file))
	               : file;
}

static const char *built_in_name(struct arena *arena, const struct embedded_file *file)
{
	return without_suffix(arena, strchr(file->path, '-') + 1);
}

static int built_in_number(const struct embedded_file *file)
{
	return (int)strtol(file->path + strlen(GROUPS), NULL, 10);
}

static const struct embedded_file *find_built_in(struct arena *arena, const char *word)
{
	const bool numbered = *word && !word[strspn(word, "0123456789")];

	for (const struct embedded_file *file = embedded_events; file->path; file++)
		if (starts_with(file->path, GROUPS) &&
		    (numbered ? built_in_number(file) == strtol(word, NULL, 10)
		              : same_name(built_in_name(arena, file), word)))
			return file;
	return NULL;
}

/* The files in the user's folders, in the order of the search. */
static struct strings user_files(struct arena *arena)
{
	const char *path = secure_getenv("PCOUNT_GROUP_PATH"), *own = config_path(arena, "groups");
	struct strings folders = strings_split(arena, path ? path : "", ':'), files = {0};

	if (own)
		strings_add(arena, &folders, own);
	for (size_t i = 0; i < folders.count; i++) {
		const char *folder = folders.items[i];
		const struct strings names =
			*folder ? sys_list(arena, LIVE_ROOT, "%s", folder) : (struct strings){0};

		for (size_t j = 0; j < names.count; j++)
			strings_add(arena, &files,
			            arena_format(arena, "%s/%s", folder, names.items[j]));
	}
	return files;
}

static const char *name_of_file(struct arena *arena, const char *path)
{
	const char *slash = strrchr(path, '/');

	return without_suffix(arena, slash ? slash + 1 : path);
}

static const char *find_user_file(struct arena *arena, const char *name)
{
	const struct strings files = user_files(arena);

	for (size_t i = 0; i < files.count; i++)
		if (same_name(name_of_file(arena, files.items[i]), name))
			return files.items[i];
	return NULL;
}

static bool has_name(const struct strings *names, const char *name)
{
	for (size_t i = 0; i < names->count; i++)
		if (same_name(names->items[i], name))
			return true;
	return false;
}

/* Names with a dot are skipped, since they are editors' backups or other kinds of file. */
struct strings group_names(struct arena *arena)
{
	const struct strings files = user_files(arena);
	struct strings names = {0};

	for (const struct embedded_file *file = embedded_events; file->path; file++)
		if (starts_with(file->path, GROUPS))
			strings_add(arena, &names, built_in_name(arena, file));
	for (size_t i = 0; i < files.count; i++) {
		const char *name = name_of_file(arena, files.items[i]);

		if (!strchr(name, '.') && !has_name(&names, name))
			strings_add(arena, &names, name);
	}
	return names;
}

struct strings group_words(struct arena *arena, const struct strings *lists)
{
	struct strings words = {0};

	for (size_t i = 0; i < lists->count; i++)
		for (char *rest = arena_strdup(arena, lists->items[i]); rest;)
			strings_add(arena, &words, trim(strsep(&rest, ",")));
	return words;
}

static int unknown_group(struct arena *arena, const char *word)
{
	const struct strings known = group_names(arena);
	const char *nearest = suggest_nearest(arena, word, &known);

	return FAIL(ENOENT, "unknown group '%.200s'%s", word,
	            *nearest ? nearest : "; --list-groups shows the known ones");
}

int group_find(struct arena *arena, const char *word, struct group *group)
{
	const struct embedded_file *built_in = find_built_in(arena, word);
	char *text;

	*group = (struct group){.name = built_in ? built_in_name(arena, built_in) : word,
	                        .number = built_in ? built_in_number(built_in) : -1,
	                        .purpose = "",
	                        .explanation = ""};
	group->path = strchr(word, '/') ? word : find_user_file(arena, group->name);
	if (!group->path && built_in)
		return group_parse(arena, built_in->text, group);
	if (!group->path && access(word, F_OK))
		return unknown_group(arena, word);
	if (!group->path)
		group->path = word;
	group->name = name_of_file(arena, group->path);
	TRY(read_text_file(arena, group->path, MAX_GROUP_FILE, &text));
	return group_parse(arena, text, group);
}
