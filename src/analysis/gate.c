#include "analysis/gate.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "result/command_line.h"
#include "result/quantity.h"

static char fold(char letter)
{
	return strchr(" ._", letter) ? '-' : (char)tolower((unsigned char)letter);
}

/* Ignores case, and takes space, '-', '.' and '_' for each other. */
static bool names_agree(const char *a, const char *b)
{
	for (; *a && *b && fold(*a) == fold(*b); a++)
		b++;
	return !*a && !*b;
}

static const char *without_alias(const char *name)
{
	static const char *const aliases[][2] = {{"time", TIME_QUANTITY},
	                                         {"wall-time", TIME_QUANTITY},
	                                         {"elapsed", TIME_QUANTITY},
	                                         {"elapsed_s", TIME_QUANTITY},
	                                         {"peak-memory", MEMORY_QUANTITY}};

	for (size_t i = 0; i < LENGTH(aliases); i++)
		if (names_agree(name, aliases[i][0]))
			return aliases[i][1];
	return name;
}

static const struct quantity *find_named(struct quantities list, const char *name)
{
	for (size_t i = 0; i < list.count; i++)
		if (names_agree(list.items[i].name, name))
			return &list.items[i];
	return NULL;
}

static int resolve_name(const struct result *layout, const char *name,
                        const struct quantity **found)
{
	const struct quantities list = quantities_of(layout->arena, layout);
	struct strings known = {0};

	*found = find_named(list, name) ?: find_named(list, without_alias(name));
	if (*found)
		return 0;
	for (size_t i = 0; i < list.count && !list.items[i].region; i++)
		strings_add(layout->arena, &known, list.items[i].name);

	const char *nearest = suggest_nearest(layout->arena, name, &known);

	return FAIL(EINVAL, "'%s' is not measured in this run%s%s", name,
	            *nearest ? nearest : ", which has ",
	            *nearest ? "" : strings_summary(layout->arena, &known));
}

static int parse_time_bound(const struct quantity *quantity, const char *text, struct rule *rule)
{
	const bool in_seconds =
		!strcmp(quantity->name, TIME_QUANTITY) || !strcmp(quantity->unit, "s");
	uint64_t ns;

	if (!in_seconds && strcmp(quantity->unit, "ns"))
		return FAIL(EINVAL, "'%s' is neither a number nor a change such as +2%%", text);
	TRY(parse_duration(text, 0, &ns));
	rule->bound = in_seconds ? (double)ns / NS_PER_S : (double)ns;
	return 0;
}

static int parse_bound(const struct quantity *quantity, char *text, struct rule *rule)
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
		return *rest ? parse_time_bound(quantity, text, rule) : 0;
	}
	if (!has_sign && !strcmp(quantity->unit, "%"))
		return 0;
	if (!has_sign && !rule->above)
		return FAIL(EINVAL, "give the change its sign: -%s or +%s", text, text);
	rule->relative = true;
	rule->bound /= 100;
	return 0;
}

static int parse(const struct result *layout, char *text, struct rule *rule)
{
	const struct quantity *quantity;
	size_t at = strlen(text);

	/* From the right, since a region's name may hold either sign. */
	while (at && !strchr("<>", text[at - 1]))
		at--;
	if (!at || text[at] == '=')
		return FAIL(EINVAL, "write a name, > or <, and a bound: 'cycles > +2%%'");
	rule->above = text[at - 1] == '>';
	text[at - 1] = '\0';

	char *region = text, *bound = trim(text + at);

	TRY(resolve_name(layout, trim(strsep(&region, "@")), &quantity));
	rule->name = quantity->name;
	rule->region = region ? trim(region) : NULL;
	return parse_bound(quantity, bound, rule);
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
	                        ? arena_format(arena, "it is %s", status_name(status))
	                        : "it has no value");
}

/* Without an interval, the value itself decides. */
static bool is_past(const struct rule *rule, double value, double low, double high)
{
	if (isnan(low + high))
		low = high = value;
	return rule->above ? low > rule->bound : high < rule->bound;
}

static struct gate judge_value(struct arena *arena, const struct rule *rule,
                               const struct quantity *quantity)
{
	const double value = quantity->value;

	if (quantity->status > STATUS_ESTIMATED || isnan(value))
		return unmeasured(arena, quantity->status);
	if (quantity->runs.n < 2)
		return judged(is_past(rule, value, NAN, NAN),
		              arena_format(arena, "it is %.12g", value));

	const double reach =
		student_t95((double)quantity->runs.n - 1) * sqrt(quantity_variance(quantity));

	return judged(is_past(rule, value, value - reach, value + reach),
	              arena_format(arena, "its mean is %.12g +-%.3g", value, reach));
}

static struct gate judge_whole(const struct rule *rule, const struct result *result)
{
	const struct quantities list = quantities_of(result->arena, result);

	for (size_t i = 0; i < list.count; i++)
		if (applies(rule, list.items[i].name, list.items[i].region))
			return judge_value(result->arena, rule, &list.items[i]);
	return unjudged("it was not measured");
}

static struct gate judge_change(struct arena *arena, const struct rule *rule,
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

static struct gate judge_comparison(struct arena *arena, const struct rule *rule,
                                    const struct comparison *comparison)
{
	const bool repeated = comparison->runs_before > 1 && comparison->runs_after > 1;

	for (size_t i = 0; i < comparison->change_count; i++)
		if (applies(rule, comparison->changes[i].name, comparison->changes[i].region))
			return judge_change(arena, rule, &comparison->changes[i], repeated);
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

void rule_judge(const struct rule *rule, struct result *result, const struct result *others,
                size_t other_count)
{
	struct arena *arena = result->arena;
	struct gate worst = {0};

	if (result_failed(result)) {
		worst = unjudged("the command failed or was stopped");
	} else if (rule->relative) {
		for (size_t i = 0; i < result->comparison_count; i++)
			keep_worst(arena, &worst,
			           judge_comparison(arena, rule, &result->comparisons[i]),
			           result->comparison_count > 1 ? &result->comparisons[i].command
			                                        : NULL);
	} else {
		keep_worst(arena, &worst, judge_whole(rule, result),
		           other_count ? &result->command : NULL);
		for (size_t i = 0; i < other_count; i++)
			keep_worst(arena, &worst, judge_whole(rule, &others[i]),
			           &others[i].command);
	}
	worst.rule = rule->text;
	*ARENA_PUSH(arena, result->gates, result->gate_count) = worst;
}
