/* Parses the text of a group file. */
#include "metric/groupfile.h"

#include <ctype.h>
#include <string.h>

#include "base/error.h"
#include "event/names.h"
#include "metric/likwid.h"

#define SPACE " \t"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NO_BREAK_SPACE "\xc2\xa0"

enum { MAX_GROUP_LINES = 1024 };
enum group_section { IN_HEAD, IN_EVENTSET, IN_METRICS, IN_LONG };

struct group_parser {
	struct arena *arena;
	struct group *group;
	struct variant *variant; /* the one being read */
	enum group_section section;
	unsigned line;
	size_t indent; /* of that line */
	struct strings explanation;
};

int group_error_at(const struct group *group, unsigned line)
{
	return FAIL(EINVAL, "%s:%u: %s", group->path ?: group->name, line, error_message());
}

/* Cuts the first word off a trimmed line. */
static char *take_word(char **rest)
{
	char *word = *rest, *end = word + strcspn(word, SPACE);

	*rest = end + strspn(end, SPACE);
	*end = '\0';
	return word;
}

static const struct group_event *find_alias(const struct variant *variant, const char *alias)
{
	for (size_t i = 0; i < variant->event_count; i++)
		if (same_name(variant->events[i].alias, alias))
			return &variant->events[i];
	return NULL;
}

const struct group_formula *group_formula_named(const struct group_formulas *formulas,
                                                const char *name)
{
	for (size_t i = 0; i < formulas->count; i++)
		if (same_name(name, formulas->items[i].name))
			return &formulas->items[i];
	return NULL;
}

static int add_named(struct group_parser *parser, struct group_formulas *formulas, const char *name,
                     const char *text)
{
	const struct group_formula *other = group_formula_named(formulas, name);

	if (other)
		return FAIL(EINVAL, "line %u already has %.80s", other->line, name);
	*ARENA_PUSH(parser->arena, formulas->items, formulas->count) =
		(struct group_formula){.line = parser->line, .name = name, .text = text};
	return 0;
}

static bool is_definition(const char *line)
{
	const char *end = line + strspn(line, WORD_LETTERS);

	return isalpha((unsigned char)*line) && end[strspn(end, SPACE)] == '=';
}

static int read_definition(struct group_parser *parser, char *line)
{
	struct variant *variant = parser->variant;
	const char *name = trim(strsep(&line, "="));

	return add_named(parser,
	                 parser->section == IN_EVENTSET ? &variant->definitions
	                                                : &variant->metrics.definitions,
	                 name, trim(line));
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
	if (likwid_topdown_share(alias, event))
		return add_named(parser, &variant->definitions, alias,
		                 likwid_topdown_share(alias, event));
	*ARENA_PUSH(parser->arena, variant->events, variant->event_count) = (struct group_event){
		parser->line, alias, likwid_with_options(parser->arena, event, options), optional};
	return 0;
}

static bool is_operator_word(const char *word)
{
	const size_t length = strcspn(word, SPACE);

	return word_is(word, length, "if") || word_is(word, length, "else") ||
	       word_is(word, length, "xor");
}

/* The start of the word that ends at `end`. A word may follow a [unit] directly. */
static char *word_before(const char *line, char *end)
{
	while (end > line && !strchr(SPACE "]", end[-1]))
		end--;
	return end;
}

/*
 * Finds where the formula starts. LIKWID takes the last word, but here a formula may also have
 * spaces around its operators. The exception is %, which ends many names.
 */
static char *find_formula(char *line)
{
	for (char *word = word_before(line, line + strlen(line));;) {
		char *gap = word;

		while (gap > line && strchr(SPACE, gap[-1]))
			gap--;
		if (gap == line || !*word)
			return NULL;

		char *before = word_before(line, gap);
		const bool is_joined = strchr("+-*/^<>&|(,", gap[-1]) ||
		                       strchr("+-*/^<>&|),", *word) || is_operator_word(word) ||
		                       is_operator_word(before);

		if (gap[-1] == ']' || !is_joined)
			return word;
		word = before;
	}
}

/* The nearest metric above that is indented less. */
static const char *find_parent(const struct group_formulas *above, size_t indent)
{
	for (size_t i = above->count; i--;)
		if (above->items[i].indent < indent)
			return above->items[i].name;
	return NULL;
}

static int read_metric(struct group_parser *parser, char *line)
{
	struct group_metrics *metrics = &parser->variant->metrics;
	char *unit_end = metrics->is_tree ? strrchr(line, ']') : NULL;
	const char *text = unit_end && unit_end[1] ? unit_end + 1 : find_formula(line);
	struct group_formula metric = {parser->line, .text = text, .indent = parser->indent};

	if (!text)
		return FAIL(EINVAL,
		            "expected a name and a formula, such as 'CPI PMC1/PMC0', not '%.80s'",
		            line);
	TRY(parse_metric_title(parser->arena,
	                       arena_strndup(parser->arena, line, (size_t)(text - line)),
	                       &metric.name, &metric.unit));
	if (metrics->is_tree)
		metric.parent = find_parent(&metrics->shown, metric.indent);
	*ARENA_PUSH(parser->arena, metrics->shown.items, metrics->shown.count) = metric;
	return 0;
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

/* Returns whether the line began with a keyword. */
static bool read_keyword(struct group_parser *parser, char *line)
{
	struct variant *variant = parser->variant;
	const size_t length = strcspn(line, SPACE);
	char *rest = line + length + strspn(line + length, SPACE);

	/* After the head it must be in capitals or alone, since "Long loads PMC0" is a metric. */
	if (parser->section != IN_HEAD && *rest && strspn(line, CAPITALS) != length)
		return false;
	if (word_is(line, length, "SHORT")) {
		parser->group->purpose = rest;
	} else if (word_is(line, length, "EVENTSET")) {
		begin_variant(parser, rest);
	} else if (variant && word_is(line, length, "METRICS")) {
		parser->section = IN_METRICS;
	} else if (variant && word_is(line, length, "TREE") && !*rest) {
		parser->section = IN_METRICS;
		variant->metrics.is_tree = true;
	} else if (variant && word_is(line, length, "NOTE")) {
		variant->note = rest;
	} else if (variant && word_is(line, length, "REFUSE")) {
		variant->refusal = rest;
	} else if (variant && word_is(line, length, "LONG")) {
		parser->section = IN_LONG;
		strings_add(parser->arena, &parser->explanation, rest);
	} else {
		return false;
	}
	return true;
}

/* Takes the event sets of a built-in group, with only the top level of their trees. */
static int read_top_level(struct group_parser *parser, const char *name)
{
	const char *text = group_built_in_text(parser->arena, name);
	struct group *group = parser->group, other = {.name = name};

	if (!text)
		return FAIL(EINVAL, "no group '%.80s' is built in", name);
	if (group->variant_count || group->thresholds.count)
		return FAIL(EINVAL, "TOP-LEVEL must come once, and before any THRESHOLD");
	TRY(group_parse(parser->arena, text, &other));
	group->thresholds = other.thresholds;
	for (size_t i = 0; i < other.variant_count; i++) {
		other.variants[i].top_level_only = true;
		if (!other.variants[i].refusal)
			*ARENA_PUSH(parser->arena, group->variants, group->variant_count) =
				other.variants[i];
	}
	return 0;
}

static int read_breakdown(struct group_parser *parser, char *line)
{
	static const char *kinds[] = {"cpu", "core", "socket", "node", "core-type"};
	const struct strings known = {kinds, LENGTH(kinds)};

	while (*line) {
		const char *kind = take_word(&line);

		if (!strings_has(&known, kind))
			return FAIL(EINVAL, "BREAKDOWN takes %s, not '%.80s'",
			            strings_join(parser->arena, &known, ", "), kind);
		strings_add(parser->arena, &parser->group->breakdown, kind);
	}
	return 0;
}

/* Other lines before the first EVENTSET are ignored: a title, or LIKWID's REQUIRE_NOHT. */
static int read_head(struct group_parser *parser, char *line)
{
	const char *keyword = take_word(&line);

	if (!strcmp(keyword, "TOP-LEVEL"))
		return read_top_level(parser, line);
	if (!strcmp(keyword, "BREAKDOWN"))
		return read_breakdown(parser, line);
	if (strcmp(keyword, "THRESHOLD"))
		return 0;

	const char *metric = take_word(&line);

	return add_named(parser, &parser->group->thresholds, metric, line);
}

static int read_line(struct group_parser *parser, char *line)
{
	if (parser->line > MAX_GROUP_LINES)
		return FAIL(E2BIG, "more than %d lines come before LONG", MAX_GROUP_LINES);
	if (!*line || *line == '#' || read_keyword(parser, line))
		return 0;
	if (parser->section == IN_HEAD)
		return read_head(parser, line);
	if (is_definition(line))
		return read_definition(parser, line);
	return parser->section == IN_EVENTSET ? read_event(parser, line)
	                                      : read_metric(parser, line);
}

static int check_complete(const struct group *group)
{
	if (!group->variant_count)
		return FAIL(EINVAL, "%s: there is no EVENTSET", group->path ?: group->name);
	for (size_t i = 0; i < group->variant_count; i++) {
		const struct variant *variant = &group->variants[i];

		if (!variant->event_count && !variant->definitions.count &&
		    !variant->metrics.is_tree && !variant->refusal) {
			error_set("the EVENTSET has no events");
			return group_error_at(group, variant->line);
		}
	}
	return 0;
}

static bool has_tree_metric(const struct group *group, const char *name)
{
	for (size_t i = 0; i < group->variant_count; i++) {
		const struct group_metrics *metrics = &group->variants[i].metrics;

		if (metrics->is_tree && group_formula_named(&metrics->shown, name))
			return true;
	}
	return false;
}

static int check_thresholds(const struct group *group)
{
	for (size_t i = 0; i < group->thresholds.count; i++) {
		const struct group_formula *threshold = &group->thresholds.items[i];

		if (!has_tree_metric(group, threshold->name)) {
			error_set(
				"no TREE has a metric '%.80s'; write _ for the spaces in its name",
				threshold->name);
			return group_error_at(group, threshold->line);
		}
	}
	return 0;
}

/* An EVENTSET with no METRICS of its own uses the next one's. */
static void share_metrics(struct group *group)
{
	for (size_t i = group->variant_count; i-- > 1;) {
		struct variant *before = &group->variants[i - 1];

		if (!before->metrics.shown.count && !before->refusal)
			before->metrics = group->variants[i].metrics;
	}
}

/* A copy with plain spaces for the no-break ones of text that comes from a web page. */
static char *with_plain_spaces(struct arena *arena, const char *text)
{
	struct strings pieces = {0};

	for (const char *end; (end = strstr(text, NO_BREAK_SPACE));
	     text = end + strlen(NO_BREAK_SPACE))
		strings_add(arena, &pieces, arena_strndup(arena, text, (size_t)(end - text)));
	strings_add(arena, &pieces, text);
	return strings_join(arena, &pieces, " ");
}

int group_parse(struct arena *arena, const char *text, struct group *group)
{
	struct group_parser parser = {.arena = arena, .group = group};
	const struct strings lines = strings_lines(arena, with_plain_spaces(arena, text));

	for (size_t i = 0; i < lines.count; i++) {
		char *line = (char *)lines.items[i];

		parser.line++;
		parser.indent = strspn(line, SPACE);
		if (parser.section == IN_LONG)
			strings_add(arena, &parser.explanation, line);
		else if (read_line(&parser, trim(line)))
			return group_error_at(group, parser.line);
	}
	group->explanation = trim(strings_join(arena, &parser.explanation, "\n"));
	share_metrics(group);
	TRY(check_complete(group));
	return check_thresholds(group);
}
