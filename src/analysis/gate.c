/* --fail-if: reads the rules, and applies them to results and comparisons. */
#include "analysis/compare.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "base/shell.h"

static char normalized(char letter)
{
	return strchr(" ._", letter) ? '-' : (char)tolower((unsigned char)letter);
}

/* Ignores case, and takes space, '-', '.' and '_' for each other. */
static bool names_agree(const char *a, const char *b)
{
	for (; *a && *b && normalized(*a) == normalized(*b); a++)
		b++;
	return !*a && !*b;
}

static const char *without_alias(const struct result *layout, const char *name)
{
	static const struct {
		const char *alias;
		enum resource resource;
	} aliases[] = {{"time", RESOURCE_TIME},
	               {"wall-time", RESOURCE_TIME},
	               {"elapsed", RESOURCE_TIME},
	               {"elapsed_s", RESOURCE_TIME},
	               {"peak-memory", RESOURCE_PEAK_MEMORY}};

	for (size_t i = 0; i < LENGTH(aliases); i++)
		if (names_agree(name, aliases[i].alias))
			return resource_column(layout, aliases[i].resource)->name;
	return name;
}

static const struct column *find_column(const struct result *layout, const char *name)
{
	for (size_t i = 0; i < layout->column_count; i++)
		if (layout->columns[i].is_compared && names_agree(layout->columns[i].name, name))
			return &layout->columns[i];
	return NULL;
}

static int resolve_name(const struct result *layout, const char *name, const struct column **found)
{
	struct strings known = {0};

	*found = find_column(layout, name) ?: find_column(layout, without_alias(layout, name));
	if (*found)
		return 0;
	for (size_t i = 0; i < layout->column_count; i++)
		if (layout->columns[i].is_compared)
			strings_add(layout->arena, &known, layout->columns[i].name);
	const char *nearest = suggest_nearest(layout->arena, name, &known);

	return FAIL(EINVAL, "'%s' is not measured in this run%s%s", name,
	            *nearest ? nearest : ", which has ",
	            *nearest ? "" : strings_summary(layout->arena, &known));
}

static int parse_time_bound(const struct column *column, const char *text, struct rule *rule)
{
	const bool in_seconds =
		(column->kind == COLUMN_RESOURCE && column->is_real) || !strcmp(column->unit, "s");
	uint64_t ns;

	if (!in_seconds && strcmp(column->unit, "ns"))
		return FAIL(EINVAL, "'%s' is neither a number nor a change such as +2%%", text);
	TRY(parse_duration(text, 0, &ns));
	rule->bound = in_seconds ? (double)ns / NS_PER_S : (double)ns;
	return 0;
}

static int parse_bound(const struct column *column, char *text, struct rule *rule)
{
	const bool has_sign = *text == '+' || *text == '-';
	char *rest;

	rule->bound = strtod(text, &rest);
	if (rest == text || !isfinite(rule->bound))
		return FAIL(EINVAL, "the bound is not a number");
	if (strcmp(rest + strspn(rest, " "), "%")) {
		if (has_sign)
			return FAIL(EINVAL,
			            "write a change with %% (%s%%), and a value with no sign",
			            text);
		return *rest ? parse_time_bound(column, text, rule) : 0;
	}
	if (!has_sign && !strcmp(column->unit, "%"))
		return 0;
	if (!has_sign && !rule->above)
		return FAIL(EINVAL, "give the change its sign: -%s or +%s", text, text);
	rule->relative = true;
	rule->bound /= 100;
	return 0;
}

static int parse(const struct result *layout, char *text, struct rule *rule)
{
	const struct column *column;
	size_t at = strlen(text);

	/* From the right, since a region's name may hold either sign. */
	while (at && !strchr("<>", text[at - 1]))
		at--;
	if (!at || text[at] == '=')
		return FAIL(EINVAL, "write a name, > or <, and a bound: 'cycles > +2%%'");
	rule->above = text[at - 1] == '>';
	text[at - 1] = '\0';

	char *region = text, *bound = trim(text + at);

	TRY(resolve_name(layout, trim(strsep(&region, "@")), &column));
	rule->name = column->name;
	rule->region = region ? trim(region) : NULL;
	return parse_bound(column, bound, rule);
}

int rule_parse(const struct result *layout, const char *text, struct rule *rule)
{
	*rule = (struct rule){.text = text};
	if (parse(layout, arena_strdup(layout->arena, text), rule) < 0)
		return FAIL(EINVAL, "--fail-if '%s': %s", text, error_message());
	return 0;
}

static bool applies(const struct rule *rule, const char *name, const char *region)
{
	return !strcmp(rule->name, name) && same_text(region, rule->region);
}

static struct gate unjudged(const char *reason)
{
	return (struct gate){.reason = reason, .outcome = GATE_UNJUDGED};
}

static struct gate judged(bool failed, const char *reason)
{
	return (struct gate){.reason = reason, .outcome = failed ? GATE_FAILED : GATE_PASSED};
}

static struct gate unmeasured(struct arena *arena, enum status status)
{
	return unjudged(status > STATUS_ESTIMATED
	                        ? arena_format(arena, "it is %s", status_names[status])
	                        : "it has no value");
}

/* Without an interval, the value itself decides. */
static bool is_past(const struct rule *rule, double value, double low, double high)
{
	if (isnan(low + high))
		low = high = value;
	return rule->above ? low > rule->bound : high < rule->bound;
}

static struct gate check_value(const struct result *result, const struct rule *rule,
                               const struct cell *cell)
{
	const struct stats runs = runs_of(result, cell);
	const double value = runs.n ? runs.mean : (double)cell->value;
	struct arena *arena = result->arena;

	if (cell->status > STATUS_ESTIMATED || isnan(value))
		return unmeasured(arena, cell->status);
	if (runs.n < 2)
		return judged(is_past(rule, value, NAN, NAN),
		              arena_format(arena, "it is %.12g", value));
	const double reach = student_t95((double)runs.n - 1) * sqrt(variance_of_mean(&runs));

	return judged(is_past(rule, value, value - reach, value + reach),
	              arena_format(arena, "its mean is %.12g +-%.3g", value, reach));
}

static struct gate check_whole(const struct rule *rule, const struct result *result)
{
	for (size_t i = 0; i < result->rows.count; i++) {
		const struct row *row = result->rows.items[i];

		for (size_t j = 0; j < result->column_count; j++)
			if (is_compared(row, &result->columns[j]) &&
			    applies(rule, result->columns[j].name, row->name))
				return check_value(result, rule, &row->cells[j]);
	}
	return unjudged("it was not measured");
}

static struct gate check_change(struct arena *arena, const struct rule *rule,
                                const struct change *change, bool repeated)
{
	if (change->status > STATUS_ESTIMATED || isnan(change->before + change->after))
		return unmeasured(arena, change->status);
	if (isnan(change->change))
		return judged((!repeated || change->verdict != VERDICT_INCONCLUSIVE) &&
		                      rule->above == (change->after > 0),
		              arena_format(arena, "it went from 0 to %.12g", change->after));

	const char *interval = isnan(change->low + change->high)
	                               ? ""
	                               : arena_format(arena, " (95%%: %+.2f%% to %+.2f%%)",
	                                              100 * change->low, 100 * change->high);

	return judged(
		is_past(rule, change->change, change->low, change->high),
		arena_format(arena, "it changed by %+.2f%%%s", 100 * change->change, interval));
}

static struct gate check_comparison(struct arena *arena, const struct rule *rule,
                                    const struct comparison *comparison)
{
	const bool repeated = comparison->runs_before > 1 && comparison->runs_after > 1;

	for (size_t i = 0; i < comparison->change_count; i++)
		if (applies(rule, comparison->changes[i].name, comparison->changes[i].region))
			return check_change(arena, rule, &comparison->changes[i], repeated);
	return unjudged("it was not measured on both sides");
}

/* Keeps the worst finding, and says whose it is if there is a choice. */
static void keep_worst(struct arena *arena, struct gate *worst, struct gate found,
                       const struct strings *command)
{
	if (worst->reason && found.outcome <= worst->outcome)
		return;
	*worst = found;
	if (command)
		worst->reason = arena_format(arena, "%s for %s", found.reason,
		                             command_line(arena, command));
}

void rule_apply(const struct rule *rule, struct result *result, const struct result *others,
                size_t other_count)
{
	struct arena *arena = result->arena;
	struct gate worst = {0};

	if (result_failed(result)) {
		worst = unjudged("the command failed or was stopped");
	} else if (rule->relative) {
		for (size_t i = 0; i < result->comparison_count; i++)
			keep_worst(arena, &worst,
			           check_comparison(arena, rule, &result->comparisons[i]),
			           result->comparison_count > 1 ? &result->comparisons[i].command
			                                        : NULL);
	} else {
		keep_worst(arena, &worst, check_whole(rule, result),
		           other_count ? &result->command : NULL);
		for (size_t i = 0; i < other_count; i++)
			keep_worst(arena, &worst, check_whole(rule, &others[i]),
			           &others[i].command);
	}
	worst.rule = rule->text;
	*ARENA_PUSH(arena, result->gates, result->gate_count) = worst;
}
