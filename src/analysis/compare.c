#include "analysis/compare.h"

#include <math.h>

#include "base/names.h"
#include "result/quantity.h"

/* A smaller change is no change. */
#define NEGLIGIBLE 0.01

enum { MOST_RUNS_NEEDED = 1000000 };

/* Of the mean of each side, for Welch's test. */
struct uncertainty {
	double standard_error, t;
};

static struct uncertainty welch(const struct quantity *before, const struct quantity *after)
{
	const double a = quantity_variance(before), b = quantity_variance(after);

	if (!(a + b > 0))
		return (struct uncertainty){a + b, 1};

	const double share = a / (a + b);
	const double degrees = 1 / (share * share / (double)(before->runs.n - 1) +
	                            (1 - share) * (1 - share) / (double)(after->runs.n - 1));

	return (struct uncertainty){sqrt(a + b), student_t95(degrees)};
}

/* Infinite for anything but zero out of zero. */
static double fraction_of(double difference, double before)
{
	return difference == 0 ? 0 : difference / fabs(before);
}

static enum verdict verdict_of(double low, double high)
{
	if (low > NEGLIGIBLE)
		return VERDICT_HIGHER;
	if (high < -NEGLIGIBLE)
		return VERDICT_LOWER;
	return low >= -NEGLIGIBLE && high <= NEGLIGIBLE ? VERDICT_SAME : VERDICT_INCONCLUSIVE;
}

/* Until the interval no longer reaches the nearer threshold, if the change and the noise stay. */
static uint64_t runs_needed(const struct change *change, double standard_error, uint64_t runs)
{
	const double room = fabs(fabs(change->change) - NEGLIGIBLE) * fabs(change->before);
	const double per_t_squared = (double)runs * pow(standard_error / room, 2);

	if (!(4 * per_t_squared <= MOST_RUNS_NEEDED))
		return 0;

	uint64_t needed = MAX((uint64_t)ceil(4 * per_t_squared), runs + 1);

	/* t is about 2 for many runs, but far more for few. */
	while ((double)needed < per_t_squared * pow(student_t95((double)needed - 1), 2))
		needed++;
	return needed;
}

static double finite_or_nan(double value)
{
	return isfinite(value) ? value : NAN;
}

static struct change change_between(const struct quantity *before, const struct quantity *after,
                                    bool alike)
{
	const struct uncertainty doubt = welch(before, after);
	const double difference = after->value - before->value;
	const double low = fraction_of(difference - doubt.t * doubt.standard_error, before->value);
	const double high = fraction_of(difference + doubt.t * doubt.standard_error, before->value);
	struct change change = {
		.kind = after->kind,
		.name = after->name,
		.unit = after->unit,
		.region = after->region,
		.status = alike ? MAX(before->status, after->status) : STATUS_INCOMPLETE,
		.before = before->value,
		.after = after->value,
		.change = finite_or_nan(fraction_of(difference, before->value)),
		.low = finite_or_nan(low),
		.high = finite_or_nan(high),
		.verdict = VERDICT_INCONCLUSIVE,
	};

	if (change.status > STATUS_ESTIMATED)
		return change;
	change.verdict = verdict_of(low, high);
	if (change.verdict == VERDICT_INCONCLUSIVE)
		change.runs_needed = runs_needed(&change, doubt.standard_error,
		                                 MIN(before->runs.n, after->runs.n));
	return change;
}

struct entry {
	struct named named;
	const struct quantity *quantity;
	bool matched;
};

/* The state of one comparison. */
struct pairing {
	struct arena *arena;
	struct names before; /* of struct entry */
	struct strings unmatched, unlike;
	struct comparison *comparison;
};

static const char *key_of(struct arena *arena, const struct quantity *quantity)
{
	return arena_format(arena, "%u %s@%s", quantity->kind, quantity->name,
	                    quantity->region ?: "");
}

/* A region that one side lacks is named once, not once for each event. */
static void add_unmatched(struct pairing *pairing, const struct quantity *quantity)
{
	if (!quantity->region)
		strings_add(pairing->arena, &pairing->unmatched, quantity->name);
	else if (quantity->kind == MEASURE_RESOURCE)
		strings_add(pairing->arena, &pairing->unmatched,
		            arena_format(pairing->arena, "region %s", quantity->region));
}

/* A metric is made of its events, so it is in doubt as soon as one of those is. */
static bool are_alike(struct pairing *pairing, const struct quantity *before,
                      const struct quantity *after)
{
	if (isnan(before->value + after->value) || after->kind == MEASURE_RESOURCE)
		return true;
	if (after->kind == MEASURE_METRIC)
		return !pairing->unlike.count;
	if (columns_count_alike(before->column, after->column))
		return true;
	if (!after->region)
		strings_add(pairing->arena, &pairing->unlike, after->name);
	return false;
}

static void pair(struct pairing *pairing, const struct quantity *after)
{
	struct entry *entry = names_find(&pairing->before, key_of(pairing->arena, after));
	struct comparison *comparison = pairing->comparison;

	if (!entry) {
		add_unmatched(pairing, after);
		return;
	}
	entry->matched = true;
	if (after->kind == MEASURE_EVENT || !isnan(entry->quantity->value) || !isnan(after->value))
		*ARENA_PUSH(pairing->arena, comparison->changes, comparison->change_count) =
			change_between(entry->quantity, after,
		                       are_alike(pairing, entry->quantity, after));
}

static void pair_all(struct pairing *pairing, struct quantities before, struct quantities after)
{
	struct entry **entries = ARENA_NEW(pairing->arena, struct entry *, before.count);

	for (size_t i = 0; i < before.count; i++) {
		entries[i] = names_add(pairing->arena, &pairing->before,
		                       key_of(pairing->arena, &before.items[i]), sizeof **entries);
		entries[i]->quantity = &before.items[i];
	}
	for (size_t i = 0; i < after.count; i++)
		pair(pairing, &after.items[i]);
	for (size_t i = 0; i < before.count; i++)
		if (!entries[i]->matched)
			add_unmatched(pairing, &before.items[i]);
}

static void note_difference(struct result *into, const char *what, const char *before,
                            const char *after)
{
	if (strcmp(before, after))
		RESULT_NOTE(into, "the baseline differs in its %s: %s, not %s", what, before,
		            after);
}

static const char *scope_of(const struct result *result)
{
	if (result->ranks)
		return arena_format(result->arena, "%zu ranks", result->ranks);
	return result->target ?: "a command";
}

static void note_baseline(struct result *into, const struct result *baseline)
{
	note_difference(into, "host", baseline->host.name, into->host.name);
	note_difference(into, "host's CPU", baseline->host.cpu, into->host.cpu);
	note_difference(into, "host's kernel", baseline->host.kernel, into->host.kernel);
	note_difference(into, "scope", scope_of(baseline), scope_of(into));
	if (result_failed(baseline))
		RESULT_NOTE(into, "the baseline's command failed");
}

void result_compare(struct result *into, const struct result *before, const struct result *after,
                    const char *baseline)
{
	struct arena *arena = into->arena;
	struct pairing pairing = {
		.arena = arena,
		.before = names_make(arena),
		.comparison = ARENA_PUSH(arena, into->comparisons, into->comparison_count)};

	*pairing.comparison = (struct comparison){.command = after->command,
	                                          .baseline = baseline,
	                                          .runs_before = MAX(before->runs, 1),
	                                          .runs_after = MAX(after->runs, 1)};
	pair_all(&pairing, quantities_of(arena, before), quantities_of(arena, after));
	if (baseline)
		note_baseline(into, before);
	if (pairing.unmatched.count)
		RESULT_NOTE(into,
		            "the compared runs differ in their events or regions; only one has %s",
		            strings_summary(arena, &pairing.unmatched));
	if (pairing.unlike.count)
		RESULT_NOTE(into,
		            "the compared runs differ in the scope or source of %s, so there is no "
		            "verdict",
		            strings_summary(arena, &pairing.unlike));
	if (before->runs < 2 || after->runs < 2)
		RESULT_NOTE(into,
		            "a single run gives no interval and no verdict; use -r on both sides");
}
