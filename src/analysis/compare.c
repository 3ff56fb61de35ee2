/* Compares two results cell by cell: the ratio of their means, and how well that is known. */
#include "analysis/compare.h"

#include <math.h>

/* A change that is smaller than this fraction counts as none. */
#define NEGLIGIBLE 0.01

/* Keeps the upper end finite. With two runs, t can be over 600. */
#define LONGEST_LOG_REACH 100

enum { MOST_RUNS_NEEDED = 1000000 };

/* One cell of a result, with what comparing needs to know of it. */
struct quantity {
	struct named key;
	const struct row *row;
	const struct column *column;
	enum status status;
	double value;
	struct stats runs;
	const struct spread *spread;
	double least_variance;
	bool is_matched;
};

/* How well a change is known. The error is NAN if either side has a single run. */
struct uncertainty {
	double standard_error, degrees;
	bool is_of_log; /* it is that of the ratio's logarithm, and not of the difference */
};

struct stats runs_of(const struct result *result, const struct cell *cell)
{
	return result->runs && cell->spread ? cell->spread->stats : (struct stats){0};
}

double variance_of_mean(const struct stats *runs)
{
	const double stddev = stats_stddev(runs);

	return stddev * stddev / (double)runs->n;
}

double least_variance(const struct row *row, const struct cell *cell)
{
	return row_types[row->kind].is_sampled ? pow(fmax(cell->error95, 0) / 1.96, 2) : 0;
}

/*
 * The variance of the logarithm of the mean, by the jackknife. Unlike the usual approximation, it
 * grows without limit with one slow run, so that one run alone never makes a change significant.
 * It is not finite unless the values are positive, apart from some zeros.
 */
static double variance_of_log_mean(const struct quantity *quantity)
{
	const struct stats *runs = &quantity->runs;
	const double others = (double)runs->n - 1;
	struct stats logs = {0};

	if (runs->n < 2 || runs->min < 0)
		return NAN;
	for (size_t i = 0; i < quantity->spread->count; i++) {
		const double value = quantity->spread->values[i];
		/* What leaving this run out does to the mean. Rounding must not hide a zero. */
		const double ratio = 1 + (1 - value / runs->mean) / others;

		if (!isnan(value))
			stats_add(&logs, ratio > 1e-12 ? log(ratio) : NAN);
	}
	return logs.squares * others / (double)runs->n;
}

/* Raises the variance from the runs to the least variance. Unlike fmax(), it keeps a NAN. */
static double full_variance(const struct quantity *quantity, double variance, bool is_of_log)
{
	const double least = quantity->least_variance / (is_of_log ? pow(quantity->value, 2) : 1);

	return variance < least ? least : variance;
}

/* Welch's method, on the ratio where there is one, and otherwise on the difference. */
static struct uncertainty uncertainty_of(const struct quantity *before,
                                         const struct quantity *after)
{
	double a = variance_of_log_mean(before), b = variance_of_log_mean(after);
	const bool is_of_log = isfinite(a + b);

	if (!is_of_log) {
		a = variance_of_mean(&before->runs);
		b = variance_of_mean(&after->runs);
	}
	const double sum = full_variance(before, a, is_of_log) + full_variance(after, b, is_of_log);
	const double degrees = 1 / (pow(a / sum, 2) / (double)(before->runs.n - 1) +
	                            pow(b / sum, 2) / (double)(after->runs.n - 1));

	return (struct uncertainty){sqrt(sum), MIN(degrees, MOST_RUNS_NEEDED), is_of_log};
}

/* A change from zero is infinite, unless there is none. */
static double fraction_of(double difference, double before)
{
	return difference == 0 ? 0 : difference / fabs(before);
}

static struct range range_of(const struct quantity *before, const struct quantity *after,
                             struct uncertainty error, double (*student_t)(double degrees))
{
	const double difference = after->value - before->value;
	const double change = fraction_of(difference, before->value);
	const double reach =
		error.standard_error * (error.standard_error > 0 ? student_t(error.degrees) : 1);

	if (error.is_of_log)
		return (struct range){change + (1 + change) * expm1(-reach),
		                      change + (1 + change) * expm1(MIN(reach, LONGEST_LOG_REACH))};

	const double low = fraction_of(difference - reach, before->value);
	const bool stops_at_zero = before->value > 0 && after->runs.min >= 0;

	return (struct range){stops_at_zero && low < -1 ? -1 : low,
	                      fraction_of(difference + reach, before->value)};
}

static enum verdict verdict_of(struct range range)
{
	if (range.low > NEGLIGIBLE)
		return VERDICT_HIGHER;
	if (range.high < -NEGLIGIBLE)
		return VERDICT_LOWER;
	return range.low >= -NEGLIGIBLE && range.high <= NEGLIGIBLE ? VERDICT_SAME
	                                                            : VERDICT_INCONCLUSIVE;
}

/* How many runs would give a verdict, if the change and the noise stayed as they are. */
static uint64_t runs_needed(const struct change *change, struct uncertainty error, uint64_t runs)
{
	const double edge = copysign(NEGLIGIBLE, change->change);
	const double room = error.is_of_log ? log1p(change->change) - log1p(edge)
	                                    : (change->change - edge) * change->before;
	const double per_t_squared = (double)runs * pow(error.standard_error / room, 2);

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

static struct range finite_ends(struct range range)
{
	return (struct range){finite_or_nan(range.low), finite_or_nan(range.high)};
}

static struct change change_between(const struct quantity *before, const struct quantity *after,
                                    bool alike)
{
	const struct uncertainty error = uncertainty_of(before, after);
	const struct range ci95 = range_of(before, after, error, student_t95);
	struct change change = {
		.kind = after->column->kind,
		.name = after->column->name,
		.unit = after->column->unit,
		.dimension = after->column->dimension,
		.region = after->row->name,
		.status = alike ? MAX(before->status, after->status) : STATUS_INCOMPLETE,
		.before = before->value,
		.after = after->value,
		.change = finite_or_nan(fraction_of(after->value - before->value, before->value)),
		.ci95 = finite_ends(ci95),
		.ci999 = finite_ends(range_of(before, after, error, student_t999)),
		.verdict = VERDICT_INCONCLUSIVE,
	};

	if (change.status > STATUS_ESTIMATED)
		return change;
	change.verdict = verdict_of(ci95);
	if (change.verdict == VERDICT_INCONCLUSIVE)
		change.runs_needed =
			runs_needed(&change, error, MIN(before->runs.n, after->runs.n));
	return change;
}

static void describe_quantity(struct quantity *quantity, struct table_place place)
{
	const struct cell *cell = &place.row->cells[place.column];

	quantity->row = place.row;
	quantity->column = &place.result->columns[place.column];
	quantity->status = cell->status;
	quantity->runs = runs_of(place.result, cell);
	quantity->spread = cell->spread;
	quantity->value = quantity->runs.n ? quantity->runs.mean : (double)cell->value;
	quantity->least_variance = least_variance(place.row, cell);
}

struct change change_between_cells(struct table_place before, struct table_place after, bool alike)
{
	struct quantity old = {0}, new = {0};

	describe_quantity(&old, before);
	describe_quantity(&new, after);
	return change_between(&old, &new, alike);
}

/* The cells of one result that can be compared. */
struct quantities {
	struct quantity **items;
	size_t count;
	struct names by_key;
};

static void add_quantity(struct arena *arena, struct quantities *list, const struct result *result,
                         const struct row *row, size_t index)
{
	const struct column *column = &result->columns[index];
	const char *key = arena_format(arena, "%u %u %s@%s", row->kind, column->kind, column->name,
	                               row->name ?: "");
	struct quantity *quantity = names_add(arena, &list->by_key, key, sizeof *quantity);

	describe_quantity(quantity, (struct table_place){result, row, index});
	*ARENA_PUSH(arena, list->items, list->count) = quantity;
}

static struct quantities quantities_of(struct arena *arena, const struct result *result)
{
	struct quantities list = {.by_key = names_make(arena)};

	/* The first row is the total, which a sweep lacks. */
	for (size_t i = result_is_sweep(result) ? 1 : 0; i < result->rows.count; i++)
		for (size_t j = 0; j < result->column_count; j++)
			if (is_compared(result->rows.items[i], &result->columns[j]) &&
			    !row_types[result->rows.items[i]->kind].is_sampled)
				add_quantity(arena, &list, result, result->rows.items[i], j);
	return list;
}

/* A row that one side lacks is named once, and not once for each column. */
static void note_unmatched(struct result *into, const struct quantity *quantity)
{
	const struct row *row = quantity->row;

	NOTE(into, NOTE_UNMATCHED,
	     .subject = row->name ? arena_format(into->arena, "%s %s", row_types[row->kind].name,
	                                         row->name)
	                          : quantity->column->name);
}

/* Events come first. Once one of them differs, no metric can be trusted to mean the same. */
static bool are_alike(struct result *into, const struct quantity *before,
                      const struct quantity *after, bool *some_event_differs)
{
	if (isnan(before->value + after->value) || after->column->kind == COLUMN_RESOURCE)
		return true;
	if (after->column->kind == COLUMN_METRIC)
		return !*some_event_differs;
	if (columns_count_alike(before->column, after->column))
		return true;
	NOTE(into, NOTE_UNLIKE, .subject = after->column->name);
	*some_event_differs = true;
	return false;
}

static void add_changes(struct result *into, struct comparison *comparison,
                        struct quantities before, struct quantities after)
{
	bool some_event_differs = false;

	for (size_t i = 0; i < after.count; i++) {
		const struct quantity *new = after.items[i];
		struct quantity *old = names_find(&before.by_key, new->key.name);

		if (!old) {
			note_unmatched(into, new);
			continue;
		}
		old->is_matched = true;
		if (new->column->kind == COLUMN_EVENT || !isnan(old->value) || !isnan(new->value))
			*ARENA_PUSH(into->arena, comparison->changes, comparison->change_count) =
				change_between(old, new,
			                       are_alike(into, old, new, &some_event_differs));
	}
	for (size_t i = 0; i < before.count; i++)
		if (!before.items[i]->is_matched)
			note_unmatched(into, before.items[i]);
}

static void note_difference(struct result *into, const char *what, const char *before,
                            const char *after)
{
	if (strcmp(before, after))
		NOTE(into, NOTE_BASELINE_DIFFERS,
		     .cause = arena_format(into->arena, "%s: %s, not %s", what, before, after));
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
		NOTE(into, NOTE_BASELINE_FAILED);
}

void result_compare(struct result *into, const struct result *before, const struct result *after,
                    const char *baseline)
{
	struct arena *arena = into->arena;
	struct comparison *comparison =
		ARENA_PUSH(arena, into->comparisons, into->comparison_count);

	*comparison = (struct comparison){.command = after->command,
	                                  .baseline = baseline,
	                                  .name = after->name,
	                                  .baseline_name = baseline ? before->name : NULL,
	                                  .baseline_failed = baseline && result_failed(before),
	                                  .runs_before = MAX(before->runs, 1),
	                                  .runs_after = MAX(after->runs, 1)};
	if (baseline)
		note_baseline(into, before);
	add_changes(into, comparison, quantities_of(arena, before), quantities_of(arena, after));
	if (before->profile && after->profile)
		compare_functions(arena, comparison, before, after);
	else if (before->profile || after->profile)
		NOTE(into, NOTE_UNMATCHED, .subject = "a profile");
	if (before->runs < 2 || after->runs < 2)
		NOTE(into, NOTE_SINGLE_RUN);
}
