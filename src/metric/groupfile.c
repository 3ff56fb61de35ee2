#include "metric/groupfile.h"

#include <ctype.h>
#include <string.h>

#include "base/error.h"
#include "event/names.h"

#define SPACE " \t\r"

enum { MAX_GROUP_LINES = 1024 };
enum section { IN_HEAD, IN_EVENTSET, IN_METRICS, IN_LONG };

struct reader {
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

	for (size_t i = 0; i < LENGTH(terms); i++)
		if (same_name(name, terms[i][0]))
			return arena_format(arena, "%s=%s", terms[i][1], option ? option : "1");
	/* Any other is refused later, by the PMU that lacks it. */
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

static int read_event(struct reader *reader, char *line)
{
	struct variant *variant = reader->variant;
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
	*ARENA_PUSH(reader->arena, variant->events, variant->event_count) = (struct group_event){
		reader->line, alias, options ? with_options(reader->arena, event, options) : event,
		optional};
	return 0;
}

/* LIKWID takes the last word. Spaces are allowed too, after a unit or beside an operator. */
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
static void add_fixed_counters(struct reader *reader, const char *formula)
{
	static const char *const fixed[][2] = {
		{"FIXC0", "instructions"}, {"FIXC1", "cycles"}, {"FIXC2", "ref-cycles"}};
	struct variant *variant = reader->variant;

	for (size_t i = 0; i < LENGTH(fixed); i++)
		if (strstr(formula, fixed[i][0]) && !find_alias(variant, fixed[i][0]))
			*ARENA_PUSH(reader->arena, variant->events, variant->event_count) =
				(struct group_event){reader->line, fixed[i][0], fixed[i][1], false};
}

static int read_metric(struct reader *reader, char *line)
{
	struct variant *variant = reader->variant;
	char *formula = find_formula(line);

	if (!formula)
		return FAIL(EINVAL,
		            "expected a name and a formula, such as 'CPI PMC1/PMC0', not '%.80s'",
		            line);

	struct group_metric *metric =
		ARENA_PUSH(reader->arena, variant->metrics, variant->metric_count);

	metric->line = reader->line;
	metric->formula = formula;
	add_fixed_counters(reader, formula);
	return parse_metric_title(reader->arena,
	                          arena_strndup(reader->arena, line, (size_t)(formula - line)),
	                          &metric->name, &metric->unit);
}

static void begin_variant(struct reader *reader, char *tables)
{
	struct group *group = reader->group;

	reader->section = IN_EVENTSET;
	reader->variant = ARENA_PUSH(reader->arena, group->variants, group->variant_count);
	reader->variant->line = reader->line;
	while (*tables)
		strings_add(reader->arena, &reader->variant->tables, take_word(&tables));
}

static void begin_long(struct reader *reader, const char *first_line)
{
	reader->section = IN_LONG;
	strings_add(reader->arena, &reader->explanation, first_line);
}

/* The rest of the line if it begins with that word. */
static char *after_keyword(char *line, const char *keyword)
{
	const size_t length = strcspn(line, SPACE);

	return word_is(line, length, keyword) ? trim(line + length) : NULL;
}

/* "Long latency loads PMC0" is a metric: after the head, a keyword has capitals or stands alone. */
static bool may_be_keyword(const struct reader *reader, const char *line)
{
	const size_t length = strcspn(line, SPACE);

	return reader->section == IN_HEAD || !line[length] ||
	       strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == length;
}

/* Returns whether the line was a keyword's. */
static bool read_keyword(struct reader *reader, char *line)
{
	char *rest;

	if ((rest = after_keyword(line, "SHORT")))
		reader->group->purpose = rest;
	else if ((rest = after_keyword(line, "EVENTSET")))
		begin_variant(reader, rest);
	else if (!reader->variant)
		return false;
	else if ((rest = after_keyword(line, "METRICS")))
		reader->section = IN_METRICS;
	else if ((rest = after_keyword(line, "NOTE")))
		reader->variant->note = rest;
	else if ((rest = after_keyword(line, "REFUSE")))
		reader->variant->refusal = rest;
	else if ((rest = after_keyword(line, "LONG")))
		begin_long(reader, rest);
	return rest;
}

/* Whatever else comes before the first EVENTSET is a title, or LIKWID's REQUIRE_NOHT. */
static int read_line(struct reader *reader, char *line)
{
	if (reader->line > MAX_GROUP_LINES)
		return FAIL(E2BIG, "more than %d lines come before LONG", MAX_GROUP_LINES);
	if (!*line || *line == '#' ||
	    (may_be_keyword(reader, line) && read_keyword(reader, line)) ||
	    reader->section == IN_HEAD)
		return 0;
	return reader->section == IN_EVENTSET ? read_event(reader, line)
	                                      : read_metric(reader, line);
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

/* An EVENTSET with no METRICS of its own has the next one's. */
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
	struct reader reader = {.arena = arena, .group = group};

	for (char *rest = arena_strdup(arena, text); *rest;) {
		char *line = take_line(&rest);

		reader.line++;
		if (reader.section == IN_LONG)
			strings_add(arena, &reader.explanation, line);
		else if (read_line(&reader, trim(line)))
			return group_error_at(group, reader.line);
	}
	group->explanation = trim(strings_join(arena, &reader.explanation, "\n"));
	share_metrics(group);
	return check_complete(group);
}
