/*
 * Turns what the collectors know about each count into its status, its bound and its note, and
 * computes the metrics. No other code gives a cell its status, so every kind of row gets the same.
 */
#include "result/result.h"

/* A count that the tracer's stops could have moved by more than this share is an estimate. */
#define TOLERATED_TRACING_ERROR 0.01
/* If fork bias covers this share of the time, users are told why their bounds are wide. */
#define NOTABLE_FORK_BIAS 0.1
/* A sampled count with a wider bound, as from under about 25 samples, is too rough for a metric. */
#define WIDEST_SAMPLED_BOUND 0.45
enum { FEWEST_RATIOS = 5 };

static const struct {
	enum flaw flaw;
	enum status status;
	enum note_code note;
} consequences[] = {
	{FLAW_MULTIPLEXED, STATUS_ESTIMATED, NOTE_NONE},
	{FLAW_FEW_SAMPLES, STATUS_ESTIMATED, NOTE_FEW_SAMPLES},
	{FLAW_SLOWS_PROGRAM, STATUS_ESTIMATED, NOTE_SLOWS_PROGRAM},
	{FLAW_TRACING, STATUS_ESTIMATED, NOTE_TRACING_ERROR},
	{FLAW_SAMPLED, STATUS_ESTIMATED, NOTE_NONE},
	{FLAW_CORE_TYPE, STATUS_INCOMPLETE, NOTE_NONE},
	{FLAW_PARTIAL, STATUS_INCOMPLETE, NOTE_NONE},
	{FLAW_NO_COUNTER, STATUS_NOT_COUNTED, NOTE_NO_COUNTER},
	{FLAW_NEVER_STARTED, STATUS_NOT_COUNTED, NOTE_NONE},
};

/*
 * A refusal holds for every row. So does an incomplete instrumented count, since a program that ran
 * without the translator may have had any region. A share of an incomplete count is incomplete too.
 */
static enum status inherited_status(const struct result *result, const struct row *row,
                                    size_t event)
{
	const enum status total = result->total->cells[event].status;

	if (total >= STATUS_NOT_SUPPORTED ||
	    (total == STATUS_INCOMPLETE && result->columns[event].instrumented))
		return total;
	if (row->parent && (row_types[row->kind].is_share || row_types[row->kind].is_sampled) &&
	    row->parent->cells[event].status > STATUS_ESTIMATED)
		return row->parent->cells[event].status;
	return STATUS_EXACT;
}

static void apply_flaws(struct cell *cell)
{
	if (cell->tracing_error > TOLERATED_TRACING_ERROR * cell->value) {
		cell->error95 =
			cell->tracing_error + (cell->flaws & FLAW_MULTIPLEXED ? cell->error95 : 0);
		cell->flaws |= FLAW_TRACING;
	}
	for (size_t i = 0; cell->flaws && i < LENGTH(consequences); i++)
		if (cell->flaws & consequences[i].flaw)
			cell->status = MAX(cell->status, consequences[i].status);
}

static void set_time_statuses(struct result *result, struct row *row)
{
	struct cell *time = &row->resources[RESOURCE_TIME];

	if (row_types[row->kind].is_sampled && time->error95 > 0)
		time->flaws |= FLAW_SAMPLED;
	for (enum resource resource = RESOURCE_TIME; resource <= RESOURCE_BLOCKED_TIME; resource++)
		apply_flaws(&row->resources[resource]);
	if (time->flaws & FLAW_TRACING && time->status == STATUS_ESTIMATED)
		NOTE(result, NOTE_TRACING_ERROR,
		     .subject = resource_column(result, RESOURCE_TIME)->name);
}

static void set_status(const struct result *result, struct row *row, size_t event)
{
	struct cell *cell = &row->cells[event];

	apply_flaws(cell);
	cell->status = MAX(cell->status, inherited_status(result, row, event));
	if (isnan(cell->value))
		cell->status = MAX(cell->status, STATUS_NOT_COUNTED);
	if (!status_has_value(cell->status))
		*cell = (struct cell){.value = NAN,
		                      .status = cell->status,
		                      .flaws = cell->flaws,
		                      .error95 = NAN,
		                      .spread = cell->spread};
}

/* A flaw gets its note only if it explains the status, and nothing worse has happened. */
static void add_notes(struct result *result, const struct row *row, size_t event)
{
	const struct column *column = &result->columns[event];
	const struct cell *cell = &row->cells[event];

	for (size_t i = 0; cell->flaws && i < LENGTH(consequences); i++)
		if (cell->flaws & consequences[i].flaw && consequences[i].note &&
		    cell->status == consequences[i].status)
			NOTE(result, consequences[i].note, .subject = column->name);
	if (cell->flaws & FLAW_CORE_TYPE && cell->status < STATUS_NOT_SUPPORTED)
		NOTE(result, NOTE_CORE_TYPE, .subject = column->name,
		     .cause = column->cpus ?: "CPUS");
}

/* The share of an event's time in which new tasks may have biased its turns on the counters. */
static double fork_bias(const struct result *result, size_t event)
{
	const struct cell *total = &result->total->cells[event];

	if (!(result->fork_bias_ns > 0) || !result->columns[event].on_core ||
	    total->status != STATUS_ESTIMATED)
		return 0;
	return fmin(result->fork_bias_ns * total->coverage / (double)total->running_ns, 1);
}

/*
 * Widens the bounds for two biases. In the time of fork bias, the truth may be three times what was
 * extrapolated, since a short process can end at 2.5 times the rate of its start. Between the turns
 * of -rotate, reads interrupt the program, so it does less than is extrapolated.
 */
static void widen_for_biases(struct result *result, size_t event)
{
	const double share = fork_bias(result, event);
	const double between_turns =
		fmax(result->between_turns_ns / NS_PER_S / row_seconds(result->total), 0);

	for (size_t i = 0; share + between_turns > 0 && i < result->rows.count; i++) {
		const struct row *row = result->rows.items[i];
		struct cell *cell = &row->cells[event];

		if (cell->status == STATUS_ESTIMATED && !row_types[row->kind].has_own_time)
			cell->error95 += (2 * share * (1 - cell->coverage) + between_turns) *
			                 (double)cell->value;
	}
	if (share >= NOTABLE_FORK_BIAS)
		NOTE(result, NOTE_FORK_BIAS);
}

static void move_estimate(struct cell *cell, long double value)
{
	cell->error95 += fabs((double)(value - cell->value));
	cell->value = value;
}

/* Replaces the total with the sum of the tasks, which were scaled one by one and so are better. */
static void take_total_from_rows(struct cell *total, const struct rows *rows, size_t event)
{
	long double sum = 0;

	for (size_t i = 0; i < rows->count; i++) {
		if (rows->items[i]->cells[event].status > STATUS_ESTIMATED)
			return;
		sum += rows->items[i]->cells[event].value;
	}
	move_estimate(total, sum);
}

/* Scales the estimates of places to add up to the total, which was estimated from more data. */
static void scale_rows_to_total(const struct cell *total, const struct rows *rows, size_t event)
{
	long double rest = total->value, estimated = 0;

	for (size_t i = 0; i < rows->count; i++) {
		const struct cell *cell = &rows->items[i]->cells[event];

		if (cell->status == STATUS_EXACT)
			rest -= cell->value;
		else if (cell->status == STATUS_ESTIMATED)
			estimated += cell->value;
		else if (cell->flaws & (FLAW_MULTIPLEXED | FLAW_NO_COUNTER))
			return;
	}
	for (size_t i = 0; rest > 0 && estimated > 0 && i < rows->count; i++) {
		struct cell *cell = &rows->items[i]->cells[event];

		if (cell->status == STATUS_ESTIMATED)
			move_estimate(cell, cell->value * rest / estimated);
	}
}

/* Makes estimated shares add up to the total. Tasks come first, since they change the total. */
static void reconcile_shares(struct result *result)
{
	for (enum row_kind kind = ROW_KINDS; kind--;) {
		const struct rows rows =
			rows_of_kind(result->arena, &result->total->children, kind);

		for (size_t i = 0;
		     rows.count && row_types[kind].is_share && i < result->event_count; i++) {
			struct cell *total = &result->total->cells[i];

			if (total->status != STATUS_ESTIMATED || result->columns[i].is_level)
				continue;
			if (row_types[kind].is_place)
				scale_rows_to_total(total, &rows, i);
			else
				take_total_from_rows(total, &rows, i);
		}
	}
}

/* A metric's formula, applied to one row. */
struct metric_in_row {
	const struct formula *formula;
	const struct row *row;
	double *values; /* one for each event */
	double seconds;
};

static double evaluate(const struct metric_in_row *metric)
{
	return formula_eval_region(metric->formula, metric->values, metric->seconds,
	                           row_resource(metric->row, RESOURCE_CALLS));
}

/* How far the value moves when one of its values or its time is off by that bound; or NAN. */
static double sensitivity(const struct metric_in_row *metric, double *input, double error95)
{
	const double middle = *input, value = evaluate(metric);

	*input = middle + error95;
	const double up = fabs(evaluate(metric) - value);

	*input = MAX(middle - error95, 0);
	const double down = fabs(evaluate(metric) - value);

	*input = middle;
	return isnan(up + down) ? NAN : MAX(up, down);
}

/* Whether the value stays the same when all operands are doubled, as a rate's does not. */
static bool is_ratio(const struct metric_in_row *metric)
{
	const double value = evaluate(metric);

	for (size_t i = 0; i < metric->formula->event_count; i++)
		metric->values[metric->formula->events[i]] *= 2;
	const double doubled = evaluate(metric);

	for (size_t i = 0; i < metric->formula->event_count; i++)
		metric->values[metric->formula->events[i]] /= 2;
	return fabs(doubled - value) <= 1e-9 * fabs(value);
}

/*
 * Operands that were counted at the same times are scaled alike, so most of their errors cancel in
 * a ratio. Two errors remain. The ratio may have been different while nothing was counted, and
 * intervals with unusual ratios may have been given the wrong weight. Both grow with how much the
 * ratio varied. Fork bias does not cancel, since the parts of tasks that are seen are not typical.
 */
static double ratio_error(const struct result *result, const struct metric_in_row *metric,
                          const struct cell *cell)
{
	const struct stats *ratios = cell_stats(cell);
	double weight_error = 0, unseen = 0, bias = 0;

	if (ratios->n < FEWEST_RATIOS || !is_ratio(metric))
		return NAN;
	for (size_t i = 0; i < metric->formula->event_count; i++) {
		const struct cell *operand = &metric->row->cells[metric->formula->events[i]];

		if (operand->status == STATUS_ESTIMATED && isnan(operand->error95))
			return NAN;
		weight_error =
			fmax(weight_error, fmin(operand->error95 / (double)operand->value, 1));
		unseen = fmax(unseen, 1 - operand->coverage);
		bias = fmax(bias, fork_bias(result, metric->formula->events[i]));
	}
	const double deviation = student_t95((double)ratios->n - 1) *
	                         stats_deviation_from(ratios, (double)cell->value);

	return deviation * (sqrt(unseen / (double)ratios->n) + weight_error) +
	       bias * unseen * fabs((double)cell->value);
}

static bool is_well_sampled(const struct cell *cell)
{
	return cell->error95 <= WIDEST_SAMPLED_BOUND * cell->value ||
	       (cell->status == STATUS_EXACT && isnan(cell->error95));
}

/* Takes a function's metric away if an operand or the time has too few samples. */
static void check_samples(const struct metric_in_row *metric, struct cell *cell)
{
	const struct cell *time = &metric->row->resources[RESOURCE_TIME];
	bool is_enough = !metric->formula->reads_time || is_well_sampled(time);

	for (size_t i = 0; i < metric->formula->event_count; i++)
		is_enough &= is_well_sampled(&metric->row->cells[metric->formula->events[i]]);
	if (is_enough)
		return;
	cell->value = cell->error95 = NAN;
	cell->status = MAX(cell->status, STATUS_NOT_COUNTED);
}

static void compute_metric(const struct result *result, struct metric_in_row metric, size_t index)
{
	struct cell *cell = &metric.row->cells[index];
	double error95 = 0;

	metric.formula = result->columns[index].formula;
	cell->status = STATUS_EXACT;
	for (size_t i = 0; i < metric.formula->event_count; i++) {
		const size_t event = metric.formula->events[i];
		const struct cell *operand = &metric.row->cells[event];

		cell->status = MAX(cell->status, operand->status);
		/* The operands' errors may all point the same way, so they are added in full. */
		if (operand->status == STATUS_ESTIMATED)
			error95 += sensitivity(&metric, &metric.values[event], operand->error95);
	}

	const struct cell *time = &metric.row->resources[RESOURCE_TIME];

	if (time->status != STATUS_EXACT && metric.formula->reads_time) {
		cell->status = MAX(cell->status, time->status);
		error95 += sensitivity(&metric, &metric.seconds, time->error95);
	}
	if (row_types[metric.row->kind].is_sampled) {
		cell->value = evaluate(&metric);
		cell->error95 = error95;
		check_samples(&metric, cell);
	} else if (!result->runs || !cell->spread) {
		/* A series' metric is the mean of its runs' metrics, which merging has computed. */
		cell->value = evaluate(&metric);
		/* Either may be NAN, as the first is when a divisor's bound reaches zero. */
		cell->error95 = fmin(error95, ratio_error(result, &metric, cell));
	}
	if (cell->status != STATUS_ESTIMATED)
		cell->error95 = NAN;
}

static void compute_metrics(const struct result *result, struct row *row)
{
	if (result->measure_count == result->event_count)
		return;
	SCRATCH_ARENA(scratch);
	const struct metric_in_row inputs = {.row = row,
	                                     .values = row_event_values(&scratch, result, row),
	                                     .seconds = row_seconds(row)};

	for (size_t i = result->event_count; i < result->measure_count; i++)
		compute_metric(result, inputs, i);
}

void row_finish(const struct result *result, struct row *row)
{
	for (size_t i = 0; i < result->event_count; i++)
		set_status(result, row, i);
	compute_metrics(result, row);
}

/* Rounds all but whole numbers to doubles, as JSON does, so that a saved run prints the same. */
static void round_as_saved(const struct result *result, struct row *row)
{
	for (struct cell *cell = row->cells; cell < row->cells + result->column_count; cell++)
		if (cell->value != truncl(cell->value) || cell->value >= 0x1p64L)
			cell->value = (double)cell->value;
}

static void drop_ratios_without_values(struct result *result)
{
	const struct cell *cells = result->total->cells;
	size_t kept = 0;

	for (size_t i = 0; i < result->ratio_count; i++) {
		const struct ratio ratio = result->ratios[i];

		if (status_has_value(cells[ratio.a].status) &&
		    status_has_value(cells[ratio.b].status))
			result->ratios[kept++] = ratio;
	}
	result->ratio_count = kept;
}

static void drop_timelines_without_values(struct result *result)
{
	for (size_t i = 0; i < result->measure_count; i++) {
		if (status_has_value(result->total->cells[i].status) &&
		    !result->columns[i].total_only)
			continue;
		for (size_t j = 0; j < result->timeline.slice_count; j++)
			result->timeline.slices[j].cells[i] = (struct timeline_cell){NAN, NAN, NAN};
	}
}

static void note_instrumentation(struct result *result)
{
	for (size_t i = 0; i < result->event_count; i++)
		if (result->columns[i].instrumented &&
		    result->total->cells[i].status != STATUS_NOT_SUPPORTED)
			NOTE(result, NOTE_INSTRUMENTED, .subject = result->columns[i].name);
	if (!result->instrumentation.has_plain_run)
		NOTE(result, NOTE_INCLUDES_TRANSLATOR);
	if (!result->instrumentation.is_layout_fixed)
		NOTE(result, NOTE_LAYOUT_NOT_FIXED);
}

void result_finish(struct result *result)
{
	for (size_t i = 0; i < result->rows.count; i++) {
		struct row *row = result->rows.items[i];

		set_time_statuses(result, row);
		for (size_t event = 0; event < result->event_count; event++) {
			set_status(result, row, event);
			if (!row_types[row->kind].is_share)
				add_notes(result, row, event);
		}
	}
	for (size_t event = 0; event < result->event_count; event++)
		widen_for_biases(result, event);
	/* The runs of a series were reconciled one by one. */
	if (!result->runs)
		reconcile_shares(result);
	for (size_t i = 0; i < result->rows.count; i++) {
		round_as_saved(result, result->rows.items[i]);
		compute_metrics(result, result->rows.items[i]);
	}
	drop_ratios_without_values(result);
	drop_timelines_without_values(result);
	if (result->instrumentation.cpu)
		note_instrumentation(result);
}
