#include "analysis/change.h"

#include <math.h>

/* A change that is smaller than this fraction counts as none. */
#define NEGLIGIBLE 0.01
#define NEGLIGIBLE_IF_INSTRUMENTED 0.0001

/* A command that is pre-empted less often in a second of CPU time has its CPUs to itself. */
enum { PREEMPTIONS_WHEN_SHARING = 40 };
/* Another task may get this many times the CPU time of ours, as when it is in another cgroup. */
enum { MOST_WEIGHT_OF_OTHERS = 4 };
/* Load that may have taken less than this share of the time is ignored. */
#define NOTABLE_LOAD 0.1

/* Keeps the upper end finite. With two runs, t can be over 600. */
#define LONGEST_LOG_REACH 100

enum { MOST_DEGREES = 1000000 };
/* No more runs than this are advised. */
enum { MOST_RUNS_NEEDED = 1000 };

/* One cell of a result, with what comparing needs to know of it. */
struct quantity {
	const struct result *result;
	const struct row *row;
	const struct column *column;
	enum status status;
	double value;
	struct stats runs;
	const struct spread *spread;
	double least_variance;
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

	return (struct uncertainty){sqrt(sum), MIN(degrees, MOST_DEGREES), is_of_log};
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

static enum verdict verdict_of(struct range range, double negligible)
{
	if (range.low > negligible)
		return VERDICT_HIGHER;
	if (range.high < -negligible)
		return VERDICT_LOWER;
	return range.low >= -negligible && range.high <= negligible ? VERDICT_SAME
	                                                            : VERDICT_INCONCLUSIVE;
}

/* How many runs would give a verdict, if the change and the noise stayed as they are. */
static uint64_t runs_needed(const struct change *change, struct uncertainty error, uint64_t runs,
                            double negligible)
{
	const double edge = copysign(negligible, change->change);
	const double room = error.is_of_log ? log1p(change->change) - log1p(edge)
	                                    : (change->change - edge) * change->before;
	const double per_t_squared = (double)runs * pow(error.standard_error / room, 2);

	if (!(4 * per_t_squared <= MOST_RUNS_NEEDED))
		return 0;

	uint64_t needed = MAX((uint64_t)ceil(4 * per_t_squared), runs + 1);

	/* t is about 2 for many runs, but far more for few. */
	while ((double)needed < per_t_squared * pow(student_t95((double)needed - 1), 2))
		needed++;
	return needed <= MOST_RUNS_NEEDED ? needed : 0;
}

static double finite_or_nan(double value)
{
	return isfinite(value) ? value : NAN;
}

static struct range finite_ends(struct range range)
{
	return (struct range){finite_or_nan(range.low), finite_or_nan(range.high)};
}

/*
 * A run may have waited for all the time in which it did not run, and for more if it has threads.
 * But the waiting is in proportion to its CPU time, so a program that sleeps loses little.
 */
double share_lost_to_load(const struct result *result)
{
	const struct row *total = result->total;
	const double cpu_s =
		row_resource(total, RESOURCE_USER_TIME) + row_resource(total, RESOURCE_SYSTEM_TIME);
	const double running = cpu_s / row_seconds(total), load = result->load;
	const double share =
		fmin(fmax(1 - running, load / (load + 1)), MOST_WEIGHT_OF_OTHERS * load * running);
	const bool was_sharing = row_resource(total, RESOURCE_INVOLUNTARY_SWITCHES) >
	                         PREEMPTIONS_WHEN_SHARING * cpu_s;

	return was_sharing && share >= NOTABLE_LOAD ? share : 0;
}

/* Widens the intervals to hold the change with any of either side's waiting left out. */
static void allow_for_load(struct change *change, const struct quantity *before,
                           const struct quantity *after)
{
	const bool is_time = after->column == resource_column(after->result, RESOURCE_TIME);
	const bool reads_time = after->column->formula && after->column->formula->reads_time;
	const double old = 1 - share_lost_to_load(before->result),
		     new = 1 - share_lost_to_load(after->result);
	/* A metric may rise or fall with the time. */
	const double both = old * new;
	const double down = is_time ? new : both, up = is_time ? old : both;
	struct range *const ranges[] = {&change->ci95, &change->ci999};

	if (both == 1 || !(is_time || reads_time) || row_types[after->row->kind].is_sampled)
		return;
	change->caveat = CAVEAT_LOAD;
	for (size_t i = 0; i < LENGTH(ranges); i++)
		*ranges[i] = (struct range){(1 + ranges[i]->low) * down - 1,
		                            (1 + ranges[i]->high) / up - 1};
}

/* If just one side has a single run, that run is taken to vary as the other side's do. */
static double noise_of_single_run(const struct quantity *before, const struct quantity *after)
{
	const struct stats *runs = before->runs.n > 1 ? &before->runs : &after->runs;
	const double count = (double)runs->n;

	if ((before->runs.n > 1) == (after->runs.n > 1) || before->value == 0)
		return 0;
	return fmax(student_t95(count - 1) * stats_stddev(runs) * sqrt(1 + 1 / count) /
	                    fabs(before->value),
	            0);
}

static enum caveat obstacle_between(const struct quantity *before, const struct quantity *after,
                                    bool alike)
{
	const char *old_cpu = before->result->instrumentation.cpu,
		   *new_cpu = after->result->instrumentation.cpu;

	if (column_includes_translator(before->result, before->column) ||
	    column_includes_translator(after->result, after->column))
		return CAVEAT_TRANSLATOR;
	if (!alike)
		return CAVEAT_UNLIKE;
	/* Libraries choose their code by the CPU, so the same work has other counts. */
	if (column_is_instrumented(after->result, after->column) && !same_text(old_cpu, new_cpu))
		return CAVEAT_OTHER_CPU;
	return CAVEAT_NONE;
}

static void measure_change(struct change *change, const struct quantity *before,
                           const struct quantity *after)
{
	const struct uncertainty error = uncertainty_of(before, after);
	const double negligible =
		after->column->instrumented ? NEGLIGIBLE_IF_INSTRUMENTED : NEGLIGIBLE;

	change->change = finite_or_nan(fraction_of(after->value - before->value, before->value));
	change->ci95 = range_of(before, after, error, student_t95);
	change->ci999 = range_of(before, after, error, student_t999);
	change->noise95 = noise_of_single_run(before, after);
	allow_for_load(change, before, after);
	if (change->status <= STATUS_ESTIMATED)
		change->verdict = verdict_of(change->ci95, negligible);
	if (change->status <= STATUS_ESTIMATED && change->verdict == VERDICT_INCONCLUSIVE &&
	    !change->caveat)
		change->runs_needed =
			runs_needed(change, error, MIN(before->runs.n, after->runs.n), negligible);
	change->ci95 = finite_ends(change->ci95);
	change->ci999 = finite_ends(change->ci999);
}

static struct quantity quantity_at(struct table_place place)
{
	const struct cell *cell = &place.row->cells[place.column];
	const struct stats runs = runs_of(place.result, cell);

	return (struct quantity){.result = place.result,
	                         .row = place.row,
	                         .column = &place.result->columns[place.column],
	                         .status = cell->status,
	                         .value = runs.n ? runs.mean : (double)cell->value,
	                         .runs = runs,
	                         .spread = cell->spread,
	                         .least_variance = least_variance(place.row, cell)};
}

struct change change_between_cells(struct table_place before, struct table_place after, bool alike)
{
	const struct quantity old = quantity_at(before), new = quantity_at(after);
	struct change change = {
		.kind = new.column->kind,
		.name = new.column->name,
		.unit = new.column->unit,
		.region = new.row->name,
		.status = alike ? MAX(old.status, new.status) : STATUS_INCOMPLETE,
		.before = old.value,
		.after = new.value,
		.change = NAN,
		.ci95 = {NAN, NAN},
		.ci999 = {NAN, NAN},
		.verdict = VERDICT_INCONCLUSIVE,
		.caveat = isnan(old.value + new.value) ? CAVEAT_NONE
	                                               : obstacle_between(&old, &new, alike),
	};

	if (!change.caveat)
		measure_change(&change, &old, &new);
	return change;
}
