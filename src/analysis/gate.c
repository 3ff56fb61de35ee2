/*
 * --fail-if: reads the rules, and applies them to results and comparisons.
 *
 * A gate fails if the whole 95% interval is past its bound, and passes if the whole 99.9% interval
 * is within it. Passing takes more, because an open gate is looked at again after further runs,
 * and because people merge on a pass without looking.
 */
#include "analysis/gate.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/change.h"
#include "analysis/profile.h"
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
	uint64_t ns;

	if (column->dimension.kind != DIMENSION_TIME)
		return FAIL(EINVAL, "'%s' is neither a number nor a change such as +2%%", text);
	TRY(parse_duration(text, 0, &ns));
	rule->bound = (double)ns / round(column->dimension.scale * NS_PER_S);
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
	if (!has_sign && column->dimension.kind == DIMENSION_PERCENT)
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
	if (column_includes_translator(layout, column))
		return FAIL(EINVAL, "under --instrument, %s includes the translator's own work; %s",
		            column->name,
		            layout->excludes_exact ? "judge it in a run without --instrument"
		                                   : "add --exact to take it from a plain run");
	rule->name = column->name;
	rule->depends_on_time = column_depends_on_time(layout, column);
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

static bool is_past(const struct rule *rule, double value)
{
	return rule->above ? value > rule->bound : value < rule->bound;
}

static struct gate judge_ranges(struct arena *arena, const struct rule *rule, const char *found,
                                struct range to_fail, struct range to_pass,
                                const char *to_pass_text)
{
	if (is_past(rule, to_fail.low) && is_past(rule, to_fail.high))
		return judged(true, found);
	if (!is_past(rule, to_pass.low) && !is_past(rule, to_pass.high))
		return judged(false, found);
	return (struct gate){.reason = arena_format(arena, "%s, which is too noisy to be sure (%s)",
	                                            found, to_pass_text),
	                     .outcome = GATE_OPEN};
}

static struct range around(double value, double reach)
{
	return (struct range){value - reach, value + reach};
}

static struct gate check_mean(struct arena *arena, const struct rule *rule,
                              const struct stats *runs, double least_error)
{
	const double error = fmax(sqrt(variance_of_mean(runs)), least_error),
		     degrees = (double)runs->n - 1;
	const double reach95 = student_t95(degrees) * error,
		     reach999 = student_t999(degrees) * error;
	/* The mean gets two digits that the noise can change, and all its whole ones. */
	const double digits = 2 + log10(fabs(runs->mean) / fmin(reach95, 10));

	return judge_ranges(arena, rule,
	                    arena_format(arena, "its mean is %.*g +-%.3g",
	                                 (int)fmax(fmin(ceil(digits), 12), 3), runs->mean, reach95),
	                    around(runs->mean, reach95), around(runs->mean, reach999),
	                    arena_format(arena, "99.9%%: +-%.3g", reach999));
}

static struct gate check_value(const struct result *result, const struct rule *rule,
                               const struct row *row, const struct cell *cell)
{
	const struct stats runs = runs_of(result, cell);
	const double value = (double)cell->value;
	struct arena *arena = result->arena;

	if (cell->status > STATUS_ESTIMATED || isnan(value))
		return unmeasured(arena, cell->status);
	if (runs.n > 1)
		return check_mean(arena, rule, &runs, sqrt(least_variance(row, cell)));
	/* Version 1 saved a function's time as if it were exact. */
	if (cell->status == STATUS_EXACT &&
	    !(row_types[row->kind].is_sampled && rule->depends_on_time))
		return judged(is_past(rule, value), arena_format(arena, "it is %.12g", value));
	if (isnan(cell->error95))
		return unjudged("it is an estimate with no bound");

	const double reach999 = cell->error95 * student_t999(INFINITY) / student_t95(INFINITY);

	return judge_ranges(arena, rule, arena_format(arena, "it is estimated at %.12g", value),
	                    around(value, cell->error95), around(value, reach999),
	                    arena_format(arena, "99.9%%: +-%.3g", reach999));
}

/* A region comes before a function of the same name. A function includes its inlined copies. */
static const struct row *find_row(const struct result *result, const char *name)
{
	for (size_t i = 0; i < result->rows.count; i++) {
		const struct row *row = result->rows.items[i];

		if (row_types[row->kind].is_compared && !row_types[row->kind].is_sampled &&
		    same_text(row->name, name))
			return row;
	}
	return name ? profile_named_row(result->arena, result, name) : NULL;
}

static struct gate check_whole(const struct rule *rule, const struct result *result)
{
	const struct row *row = find_row(result, rule->region);

	for (size_t i = 0; row && i < result->column_count; i++)
		if (is_compared(row, &result->columns[i]) &&
		    !strcmp(result->columns[i].name, rule->name))
			return check_value(result, rule, row, &row->cells[i]);
	return unjudged("it was not measured");
}

/*
 * Judges a change that has no interval, because a side has a single run. Times and estimates vary
 * too much for that to show anything, and so does a count that varies in the other side's runs.
 */
static struct gate check_single_change(struct arena *arena, const struct rule *rule,
                                       const struct comparison *comparison,
                                       const struct change *change)
{
	const char *found = arena_format(arena, "it changed by %+.2f%%", 100 * change->change);
	const bool can_repeat = !comparison->baseline || comparison->runs_before > 1;
	const struct range range = around(change->change, change->noise95);

	if (!rule->depends_on_time && change->status == STATUS_EXACT &&
	    is_past(rule, range.low) == is_past(rule, range.high))
		return judged(is_past(rule, change->change), found);
	return (struct gate){.reason = arena_format(
				     arena,
				     "%s, but a single run cannot show that; use -r on both sides",
				     found),
	                     .outcome = can_repeat ? GATE_OPEN : GATE_UNJUDGED};
}

/* A change from 0 is past every bound in its direction, if it is not just noise. */
static struct gate check_change_from_zero(struct arena *arena, const struct rule *rule,
                                          const struct change *change, bool repeated)
{
	struct gate gate = judged(rule->above == (change->after > 0),
	                          arena_format(arena, "it went from 0 to %.12g", change->after));

	if (gate.outcome == GATE_FAILED && (repeated || change->module) &&
	    change->verdict == VERDICT_INCONCLUSIVE)
		gate.outcome = GATE_OPEN;
	return gate;
}

static const char *format_range(struct arena *arena, const char *level, struct range range)
{
	return arena_format(arena,
	                    range.high < 1e4 ? "%s: %+.2f%% to %+.2f%%" : "%s: %+.2f%% to %+.1e%%",
	                    level, 100 * range.low, 100 * range.high);
}

static struct gate check_change(struct arena *arena, const struct rule *rule,
                                const struct comparison *comparison, const struct change *change)
{
	static const char *const obstacles[] = {
		[CAVEAT_UNLIKE] = "the two sides differ in its scope or source",
		[CAVEAT_TRANSLATOR] = "it includes the translator's own work on one side",
		[CAVEAT_OTHER_CPU] = "--instrument showed the two sides different CPUs"};
	const bool has_ci999 = !isnan(change->ci999.low + change->ci999.high);
	const struct range to_pass = has_ci999 ? change->ci999 : change->ci95;

	if (change->caveat > CAVEAT_LOAD)
		return unjudged(obstacles[change->caveat]);
	if (change->status > STATUS_ESTIMATED || isnan(change->before + change->after))
		return unmeasured(arena, change->status);
	if (isnan(change->change))
		return check_change_from_zero(arena, rule, change,
		                              MIN(comparison->runs_before, comparison->runs_after) >
		                                      1);
	if (isnan(change->ci95.low + change->ci95.high))
		return check_single_change(arena, rule, comparison, change);

	const char *found = arena_format(arena, "it changed by %+.2f%% (%s)", 100 * change->change,
	                                 format_range(arena, "95%", change->ci95));
	const struct gate gate =
		judge_ranges(arena, rule, found, change->ci95, to_pass,
	                     format_range(arena, has_ci999 ? "99.9%" : "95%", to_pass));

	if (gate.outcome == GATE_OPEN && change->caveat == CAVEAT_LOAD)
		return unjudged(arena_format(
			arena, "%s, but the load of other programs may be the cause", found));
	return gate;
}

/*
 * Finds the change of all code with that name. Version 1 saved only the listed changes, and there
 * a function that has 0 on one side may just have been inlined.
 */
static const struct change *find_function(const struct rule *rule,
                                          const struct comparison *comparison)
{
	const bool has_names = comparison->function_count > comparison->listed_functions;

	for (size_t i = has_names ? comparison->listed_functions : 0;
	     i < comparison->function_count; i++) {
		const struct change *change = &comparison->functions[i];

		if (applies(rule, change->name, change->region) &&
		    (has_names || (change->before > 0 && change->after > 0)))
			return change;
	}
	return NULL;
}

static struct gate check_comparison(struct arena *arena, const struct rule *rule,
                                    const struct comparison *comparison)
{
	if (comparison->baseline_failed)
		return unjudged("the baseline's command failed or was stopped");
	for (size_t i = 0; i < comparison->change_count; i++)
		if (applies(rule, comparison->changes[i].name, comparison->changes[i].region))
			return check_change(arena, rule, comparison, &comparison->changes[i]);

	const struct change *function = find_function(rule, comparison);

	return function ? check_change(arena, rule, comparison, function)
	                : unjudged("it was not measured on both sides");
}

/* Keeps the worst finding, and says whose it is if there is a choice. */
static void keep_worst(struct arena *arena, struct gate *worst, struct gate found,
                       const char *whose)
{
	if (worst->reason && found.outcome <= worst->outcome)
		return;
	*worst = found;
	if (whose)
		worst->reason = arena_format(arena, "%s for %s", found.reason, whose);
}

static const char *label(struct arena *arena, const char *name, const struct strings *command)
{
	return name ?: command_line(arena, command);
}

static struct gate check_changes(const struct rule *rule, const struct result *result)
{
	struct arena *arena = result->arena;
	struct gate worst = {0};

	for (const struct comparison *comparison = result->comparisons;
	     comparison < result->comparisons + result->comparison_count; comparison++)
		keep_worst(arena, &worst, check_comparison(arena, rule, comparison),
		           result->comparison_count > 1
		                   ? label(arena, comparison->name, &comparison->command)
		                   : NULL);
	return worst;
}

/* A rule that names no point holds for each. */
static struct gate check_points(struct rule rule, const struct result *result)
{
	struct gate worst = {0};

	for (size_t i = 0; i < result->total->children.count; i++) {
		rule.region = result->total->children.items[i]->name;
		keep_worst(result->arena, &worst,
		           (rule.relative ? check_changes : check_whole)(&rule, result),
		           rule.region);
	}
	return worst;
}

void rule_apply(const struct rule *rule, struct result *result, const struct result *others,
                size_t other_count)
{
	struct arena *arena = result->arena;
	struct gate worst = {0};

	if (result_failed(result)) {
		worst = unjudged("the command failed or was stopped");
	} else if (result_is_sweep(result) && !rule->region) {
		worst = check_points(*rule, result);
	} else if (rule->relative) {
		worst = check_changes(rule, result);
	} else {
		keep_worst(arena, &worst, check_whole(rule, result),
		           other_count ? label(arena, result->name, &result->command) : NULL);
		for (size_t i = 0; i < other_count; i++)
			keep_worst(arena, &worst, check_whole(rule, &others[i]),
			           label(arena, others[i].name, &others[i].command));
	}
	worst.rule = rule->text;
	*ARENA_PUSH(arena, result->gates, result->gate_count) = worst;
}

enum gate_outcome worst_gate(const struct result *result)
{
	enum gate_outcome worst = GATE_PASSED;

	for (size_t i = 0; i < result->gate_count; i++)
		worst = MAX(worst, result->gates[i].outcome);
	return worst;
}
