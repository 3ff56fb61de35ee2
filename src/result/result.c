#include "result/result.h"

#include <math.h>
#include <string.h>

const char *const status_names[] = {"exact",         "estimated",     "incomplete", "not-counted",
                                    "not-supported", "not-permitted", NULL};
const char *const row_kind_names[] = {"cpu",    "core",    "socket", "node",
                                      "thread", "process", "rank",   NULL};
const char *const verdict_names[] = {"same", "lower", "higher", "inconclusive", NULL};
const char *const measure_kind_names[] = {"event", "metric", "resource", NULL};
const char *const outcome_names[] = {"passed", "failed", "unjudged", NULL};
const char *const scope_names[] = {"none", "user", "kernel", "user+kernel", NULL};

const char *status_name(enum status status)
{
	return status_names[status];
}

const char *row_kind_name(enum row_kind kind)
{
	return row_kind_names[kind];
}

const char *verdict_name(enum verdict verdict)
{
	return verdict_names[verdict];
}

const char *column_scope(const struct column *column)
{
	return scope_names[column_scope_index(column)];
}

bool columns_count_alike(const struct column *a, const struct column *b)
{
	return column_scope_index(a) == column_scope_index(b) && a->total_only == b->total_only &&
	       !strcmp(a->unit, b->unit);
}

void result_init(struct result *result, struct arena *arena)
{
	*result = (struct result){
		.arena = arena,
		.host = {.name = "", .cpu = "", .kernel = "", .rank = -1, .ranks = -1},
		.exit_code = -1,
		.cycles_column = NO_INDEX};
}

static const char *past_number(const char *text)
{
	return text + strspn(text, "0123456789.");
}

static bool same_but_for_numbers(const char *a, const char *b)
{
	for (a = past_number(a), b = past_number(b); *a && *a == *b; b = past_number(b + 1))
		a = past_number(a + 1);
	return *a == *b;
}

void result_take_notes(struct result *result, const struct result *other)
{
	const size_t earlier = result->notes.count;

	for (size_t i = 0; i < other->notes.count; i++) {
		const char *note = other->notes.items[i];
		size_t same = 0;

		while (same < earlier && !same_but_for_numbers(result->notes.items[same], note))
			same++;
		if (same == earlier)
			strings_add(result->arena, &result->notes,
			            arena_strdup(result->arena, note));
	}
}

void figures_allocate(const struct result *result, struct figures *figures)
{
	if (!figures->counts)
		figures->counts = ARENA_NEW(result->arena, struct count, result->column_count);
	if (!figures->metrics)
		figures->metrics = ARENA_NEW(result->arena, struct derived, result->metric_count);
}

static void count_set(struct count *count, const struct scaled_count *scaled)
{
	count->value = scaled->value;
	count->status = scaled->lost_ns ? STATUS_ESTIMATED : STATUS_EXACT;
	count->coverage = count_coverage(scaled);
	count->error95 = NAN;
	count->running_ns = scaled->running_ns;
	if (isnan(scaled->value))
		count_degrade(count, STATUS_NOT_COUNTED);
}

void figures_set(const struct result *result, struct figures *figures,
                 const struct scaled_count *counts, double elapsed_s)
{
	figures_allocate(result, figures);
	figures->elapsed_s = elapsed_s;
	for (size_t i = 0; i < result->column_count; i++) {
		const enum status overall = result->total.counts[i].status;

		count_set(&figures->counts[i], &counts[i]);
		if (overall >= STATUS_NOT_SUPPORTED)
			count_degrade(&figures->counts[i], overall);
	}
}

void count_degrade(struct count *count, enum status status)
{
	count->status = MAX(count->status, status);
	if (status_has_value(count->status))
		return;
	count->value = count->error95 = NAN;
	count->coverage = 0;
	count->running_ns = 0;
	count->stats = (struct stats){0};
	count->detail = NULL;
}

void figures_degrade(const struct result *result, struct figures *figures, enum status status)
{
	for (size_t i = 0; i < result->column_count; i++)
		count_degrade(&figures->counts[i], status);
}

/* How far the value moves when one operand is off by its bound; NAN if that is unknown. */
static double sensitivity(const struct formula *formula, double *values, double seconds,
                          size_t operand, double error95)
{
	const double middle = values[operand], value = formula_eval(formula, values, seconds);

	values[operand] = middle + error95;

	const double up = fabs(formula_eval(formula, values, seconds) - value);

	values[operand] = MAX(middle - error95, 0);

	const double down = fabs(formula_eval(formula, values, seconds) - value);

	values[operand] = middle;
	return isnan(up + down) ? NAN : MAX(up, down);
}

/* The operands' errors may go together, so their effects are added in full. */
static void derive(struct derived *derived, const struct formula *formula,
                   const struct figures *figures, double *values)
{
	const size_t *operands;
	const size_t operand_count = formula_operands(formula, &operands);
	double error95 = 0;

	derived->status = STATUS_EXACT;
	for (size_t i = 0; i < operand_count; i++) {
		const struct count *count = &figures->counts[operands[i]];

		derived->status = MAX(derived->status, count->status);
		if (count->status == STATUS_ESTIMATED)
			error95 += sensitivity(formula, values, figures->elapsed_s, operands[i],
			                       count->error95);
	}
	derived->value = formula_eval(formula, values, figures->elapsed_s);
	derived->error95 = derived->status == STATUS_ESTIMATED ? error95 : NAN;
}

void figures_derive(const struct result *result, struct figures *figures)
{
	struct arena scratch = {0};

	if (!result->metric_count)
		return;

	double *values = ARENA_NEW(&scratch, double, result->column_count);

	figures_allocate(result, figures);
	for (size_t i = 0; i < result->column_count; i++)
		values[i] = (double)figures->counts[i].value;
	for (size_t i = 0; i < result->metric_count; i++)
		derive(&figures->metrics[i], result->metrics[i].formula, figures, values);
	arena_free(&scratch);
}

/* A saved run keeps whole numbers in full and others as doubles, and must report the same. */
static void finish(const struct result *result, struct figures *figures)
{
	for (size_t i = 0; i < result->column_count; i++) {
		struct count *count = &figures->counts[i];

		count_degrade(count, count->status);
		if (count->value != truncl(count->value) || count->value >= 0x1p64L)
			count->value = (double)count->value;
	}
	figures_derive(result, figures);
}

static void finish_row(const struct result *result, struct row *row)
{
	for (size_t i = 0; i < result->column_count; i++)
		if (result->total.counts[i].status > STATUS_ESTIMATED)
			count_degrade(&row->figures.counts[i], result->total.counts[i].status);
	finish(result, &row->figures);
}

static void drop_valueless_ratios(struct result *result)
{
	const struct count *counts = result->total.counts;
	size_t kept = 0;

	for (size_t i = 0; i < result->ratio_count; i++) {
		const struct ratio ratio = result->ratios[i];

		if (status_has_value(counts[ratio.a].status) &&
		    status_has_value(counts[ratio.b].status))
			result->ratios[kept++] = ratio;
	}
	result->ratio_count = kept;
}

static void drop_valueless_plots(struct result *result)
{
	const size_t columns = result->column_count;

	for (size_t i = 0; i < columns + result->metric_count; i++) {
		if (i < columns ? status_has_value(result->total.counts[i].status) &&
		                          !result->columns[i].total_only
		                : status_has_value(result->total.metrics[i - columns].status))
			continue;
		for (size_t j = 0; j < result->timeline.slice_count; j++)
			result->timeline.slices[j].cells[i] = (struct timeline_cell){NAN, NAN, NAN};
	}
}

void result_derive(struct result *result)
{
	finish(result, &result->total);
	for (size_t i = 0; i < result->row_count; i++)
		finish_row(result, &result->rows[i]);
	for (size_t i = 0; i < result->region_count; i++) {
		struct region *region = &result->regions[i];

		finish(result, &region->figures);
		for (size_t j = 0; j < region->thread_count; j++)
			finish(result, &region->threads[j].figures);
	}
	drop_valueless_ratios(result);
	drop_valueless_plots(result);
}
