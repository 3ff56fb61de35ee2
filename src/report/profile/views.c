#include "report/profile/views.h"

#include <stdlib.h>

#include "result/findings.h"

/* With --baseline this run is the side after, and with --vs the side before. */
static const char *side_name(const struct result *result, bool is_other)
{
	if (!result->comparison_count)
		return "";
	return !result->comparisons->baseline == is_other ? "after" : "before";
}

size_t leading_count(const struct result *result)
{
	const size_t first = first_profiled_event(result);

	return first == NO_INDEX ? blocked_index(result) : first;
}

struct view view_of_run(struct document *document)
{
	const struct result *result = document->result;

	if (!result->profile)
		return (struct view){0};

	const size_t count = leading_count(result);
	const double total = count == blocked_index(result)
	                             ? row_resource(result->total, RESOURCE_BLOCKED_TIME) * NS_PER_S
	                             : (double)result->total->cells[count].value;

	return (struct view){document, result->profile, count, total, side_name(result, false)};
}

double view_sum(const struct view *view)
{
	return stack_tree_sums(view->document->arena, &view->profile->stacks,
	                       view->count)[STACK_ROOT];
}

struct view view_of_other_side(struct document *document)
{
	const struct result *result = document->result;
	struct view view = view_of_run(document);

	if (!view.profile || !result->comparison_count || !result->comparisons->other)
		return (struct view){0};
	view.profile = result->comparisons->other;
	view.total = view_sum(&view);
	view.side = side_name(result, true);
	return view;
}

const char *count_name(const struct result *result, size_t count)
{
	return count == blocked_index(result) ? "blocked" : result->columns[count].name;
}

const char *count_unit(const struct result *result, size_t count)
{
	return count == blocked_index(result) ? "ns" : result->columns[count].unit;
}

bool count_is_profiled(const struct result *result, size_t count)
{
	if (count == blocked_index(result))
		return row_resource(result->total, RESOURCE_BLOCKED_TIME) > 0;
	return event_is_profiled(result, count);
}

struct block *begin_view(const struct view *view, const char *subject)
{
	struct document *document = view->document;
	struct arena *arena = document->arena;
	const char *title = subject;

	if (view->count != blocked_index(document->result))
		title = arena_format(arena, "%s, by %s", title,
		                     escape_word(arena, count_name(document->result, view->count)));
	if (*view->side)
		title = arena_format(arena, "%s (%s)", title, view->side);
	return block_add(document, BLOCK_TABLE, title);
}

size_t row_limit(const struct view *view, const size_t limits[DETAILS])
{
	enum detail detail = DETAIL_EXTRA;

	while (!document_shows(view->document, detail))
		detail--;
	return limits[detail];
}

const char *format_share(struct arena *arena, double part, double whole)
{
	return isfinite(part / whole) ? arena_format(arena, "%.1f%%", 100 * part / whole) : "-";
}

/* For the count that orders the tables, whose title or bounds say that it is estimated. */
static enum status unless_estimated(enum status status)
{
	return status == STATUS_ESTIMATED ? STATUS_EXACT : status;
}

enum status waiting_status(const struct result *result)
{
	return result->profile->lost_switches
	               ? STATUS_INCOMPLETE
	               : result->total->resources[RESOURCE_BLOCKED_TIME].status;
}

void table_add_part(const struct view *view, struct table *table, double value)
{
	const struct result *result = table->result;

	if (view->count == blocked_index(result))
		table_add_measure(table, resource_column(result, RESOURCE_TIME), value / NS_PER_S,
		                  waiting_status(result));
	else
		table_add_measure(table, &result->columns[view->count], round(value),
		                  unless_estimated(result->total->cells[view->count].status));
	table_add(table, "share", NUMBERS, format_share(table->arena, value, view->total));
}

static bool has_samples(const struct result *result, size_t event)
{
	for (size_t i = 0; i < result->rows.count; i++) {
		const struct row *row = result->rows.items[i];

		if (row->kind == ROW_FUNCTION && *row->module && row->cells[event].value > 0)
			return true;
	}
	return false;
}

/* Where most switches were forced on the program, they only show which functions ran longest. */
static bool only_shows_preemption(const struct result *result, const struct column *column)
{
	return (column_is_event(column, "context-switches") ||
	        column_is_event(column, "cpu-migrations")) &&
	       row_resource(result->total, RESOURCE_INVOLUNTARY_SWITCHES) >=
	               row_resource(result->total, RESOURCE_VOLUNTARY_SWITCHES);
}

static bool is_shown(const struct view *view, size_t index)
{
	const struct result *result = view->document->result;
	const struct column *column = &result->columns[index];

	/* The CPUs that a function utilised are left out, since its time is its CPU time. */
	if (column->kind == COLUMN_METRIC)
		return !column->implied || column->formula->event_count > 1;
	if (document_shows(view->document, DETAIL_FULL))
		return has_samples(result, index);
	/* An estimate of the leading event says no more than its share does. */
	if (index == view->count)
		return view->profile->is_exact;
	return has_samples(result, index) && !only_shows_preemption(result, column);
}

struct indexes shown_measures(const struct view *view)
{
	const struct document *document = view->document;
	struct indexes shown = {0};

	for (size_t place = 0; place < document->result->measure_count; place++)
		if (is_shown(view, measure_at(document, place)))
			*ARENA_PUSH(document->arena, shown.items, shown.count) =
				measure_at(document, place);
	return shown;
}

void table_add_measures(const struct view *view, struct table *table, struct indexes shown,
                        const struct row *row)
{
	for (size_t k = 0; k < shown.count; k++) {
		const size_t i = shown.items[k];
		const struct column *column = &table->result->columns[i];
		const struct cell *cell = row ? &row->cells[i] : NULL;

		if (cell)
			table_add_measure(table, column,
			                  column->is_real || *column->unit ? cell->value
			                                                   : roundl(cell->value),
			                  i == view->count ? unless_estimated(cell->status)
			                                   : cell->status);
		else
			table_add(table, table_name_of(table, column, NULL), NUMBERS, "");
		table_last_column(table)->is_dispensable =
			view->profile->is_exact && column->kind == COLUMN_EVENT && i != view->count;
	}
}

static int greatest_first(const void *a, const void *b, void *context)
{
	const size_t i = *(const size_t *)a, j = *(const size_t *)b;
	const double *values = context;

	return COMPARE(values[j], values[i]) ?: COMPARE(i, j);
}

struct indexes rank_values(struct arena *arena, const double *values, size_t count)
{
	struct indexes ranking = {.items = ARENA_NEW(arena, size_t, count)};

	for (size_t i = 0; i < count; i++)
		if (values[i] > 0)
			ranking.items[ranking.count++] = i;
	qsort_r(ranking.items, ranking.count, sizeof *ranking.items, greatest_first,
	        (void *)values);
	return ranking;
}

static int by_name(const void *left, const void *right)
{
	const struct profile_function *a = *(const struct profile_function *const *)left;
	const struct profile_function *b = *(const struct profile_function *const *)right;

	return strcmp(a->name, b->name) ?: strcmp(a->module, b->module) ?: a->is_inlined - b->is_inlined;
}

struct stack_visit *walk_by_name(struct arena *arena, const struct profile *profile,
                                 const struct stack_tree *calls)
{
	const size_t count = profile->function_count, size = sizeof(struct profile_function *);
	struct profile_function **sorted = arena_copy(arena, profile->functions, count, size);
	uint32_t *rank = ARENA_NEW(arena, uint32_t, count);

	qsort(sorted, count, size, by_name);
	for (uint32_t i = 0; i < count; i++)
		rank[sorted[i]->index] = i;
	return stack_tree_walk(arena, calls, rank);
}
