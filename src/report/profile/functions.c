/* The sections of --profile that are tables: the hottest functions, and where threads waited. */
#include <stdlib.h>

#include "analysis/profile.h"
#include "report/document.h"

enum { TEXT_FUNCTIONS = 20, PAGE_FUNCTIONS = 100, BLOCKED_FUNCTIONS = 10 };
enum { LONGEST_NAME = 44, LONGEST_MODULE = 20 };
/* A function that blocked for less than this share of the blocked time is not listed. */
#define LEAST_BLOCKED 0.001
/* A function with this share of any event is listed, however little it has of the first. */
#define LARGE_SHARE 0.1

static const char *format_share(struct arena *arena, double part, double whole)
{
	return isfinite(part / whole) ? arena_format(arena, "%.1f%%", 100 * part / whole) : "-";
}

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* Leaves out the middle, and keeps that many bytes of the end. */
static const char *shortened(struct arena *arena, const char *name, size_t most, size_t end)
{
	const size_t length = strlen(name);
	size_t head = most - end - 2, tail = length - end;

	if (length <= most)
		return name;
	while (head && continues_character(name[head]))
		head--;
	while (continues_character(name[tail]))
		tail++;
	return arena_format(arena, "%.*s..%s", (int)head, name, name + tail);
}

static void add_name(const struct document *document, struct table *table, const struct row *row)
{
	table_add(table,
	          document_shows(document, DETAIL_EXTRA)
	                  ? row->name
	                  : shortened(table->arena, row->name, LONGEST_NAME, 2 * LONGEST_NAME / 3));
	table_add(table, shortened(table->arena, row->module, LONGEST_MODULE, 0));
}

static bool has_own_counts(const struct result *result, const struct row *row)
{
	for (size_t i = 0; i < result->event_count; i++)
		if (row->cells[i].value > 0)
			return true;
	return false;
}

static bool has_large_share(const struct result *result, const struct row *row)
{
	for (size_t i = 0; i < result->event_count; i++)
		if (row->cells[i].value > row->cells[i].error95 &&
		    row->cells[i].value >= LARGE_SHARE * result->total->cells[i].value)
			return true;
	return false;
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

/* A function's time is its CPU time, so the CPUs that it utilised would always be 1. */
static bool is_shown(const struct result *result, size_t index)
{
	const struct column *column = &result->columns[index];
	const size_t *operands;

	if (column->kind == COLUMN_EVENT)
		return has_samples(result, index);
	return !column->implied || formula_operands(column->formula, &operands) > 1;
}

/* The caption says that all values are estimates, so only the incomplete ones are marked. */
static void add_estimate(struct table *table, const struct column *column, const struct cell *cell)
{
	table_add_value(table, column,
	                column->is_real || *column->unit ? cell->value : roundl(cell->value),
	                cell->status == STATUS_ESTIMATED ? STATUS_EXACT : cell->status);
}

static void add_function(const struct document *document, struct table *table,
                         const struct row *row, size_t first, const bool *shown)
{
	const struct result *result = document->result;
	const double total = (double)result->total->cells[first].value;
	const struct cell *cell = &row->cells[first];

	add_name(document, table, row);
	table_add(table, format_share(table->arena, (double)cell->value, total));
	table_add(table, format_share(table->arena, cell->error95, total));
	table_add(table, format_share(table->arena, cell->inclusive, total));
	for (size_t place = 0; place < result->measure_count; place++) {
		const size_t i = measure_at(document, place);

		if (shown[i])
			add_estimate(table, &result->columns[i], &row->cells[i]);
	}
}

/* The rest as one line, so that the shares add up. */
static struct row *sum_of_others(const struct document *document, struct rows rows)
{
	const struct result *result = document->result;
	struct row *sum = row_make(result, document->arena, ROW_FUNCTION);

	sum->name = arena_format(document->arena, "(%zu others)", rows.count);
	sum->module = "";
	for (size_t i = 0; i < result->event_count; i++) {
		sum->cells[i] = (struct cell){.error95 = NAN, .inclusive = NAN};
		for (size_t k = 0; k < rows.count; k++) {
			sum->cells[i].value += rows.items[k]->cells[i].value;
			sum->cells[i].status =
				MAX(sum->cells[i].status, rows.items[k]->cells[i].status);
		}
	}
	return sum;
}

static bool *add_columns(const struct document *document, struct table *table)
{
	const struct result *result = document->result;
	bool *shown = ARENA_NEW(table->arena, bool, result->measure_count);

	table->keys = 1;
	table_add_column(table, "function", NAMES);
	table_add_column(table, "module", NAMES);
	table_add_column(table, "share", NUMBERS);
	table_add_column(table, "+-95%", NUMBERS);
	table_add_column(table, "with callees", NUMBERS);
	for (size_t place = 0; place < result->measure_count; place++) {
		const size_t i = measure_at(document, place);

		shown[i] = is_shown(result, i);
		if (shown[i])
			table_add_column(table, table_name_of(table, &result->columns[i], NULL),
			                 NUMBERS);
	}
	return shown;
}

void add_functions(struct document *document)
{
	const struct result *result = document->result;
	const size_t first = result->profile ? first_profiled_event(result) : NO_INDEX;

	if (first == NO_INDEX)
		return;
	const struct rows rows = functions_in_order(document->arena, result);
	const char *title =
		arena_format(document->arena, "functions, by %s, estimated from samples",
	                     escape_word(document->arena, result->columns[first].name));
	struct table *table = &block_add(document, BLOCK_TABLE, title)->table;
	const bool *shown = add_columns(document, table);
	const size_t most =
		document_shows(document, DETAIL_EXTRA) ? PAGE_FUNCTIONS : TEXT_FUNCTIONS;
	struct rows others = {0};

	for (size_t i = 0; i < rows.count && has_own_counts(result, rows.items[i]); i++) {
		if (i < most || has_large_share(result, rows.items[i]))
			add_function(document, table, rows.items[i], first, shown);
		else
			*ARENA_PUSH(document->arena, others.items, others.count) = rows.items[i];
	}
	if (others.count)
		add_function(document, table, sum_of_others(document, others), first, shown);
}

static void add_time(const struct result *result, struct table *table, double seconds, double whole)
{
	table_add_value(table, resource_column(result, RESOURCE_BLOCKED_TIME), seconds,
	                result->profile->lost_switches ? STATUS_INCOMPLETE : STATUS_EXACT);
	table_add(table, format_share(table->arena, seconds, whole));
}

static void add_time_columns(const struct result *result, struct table *table)
{
	table_add_column(table, table_name_of(table, resource_column(result, RESOURCE_TIME), NULL),
	                 NUMBERS);
	table_add_column(table, "share", NUMBERS);
}

static void add_thread_states(struct document *document)
{
	static const char *const states[] = {"running", "waiting for a CPU", "blocked"};
	const struct result *result = document->result;
	const struct cell *times = &result->total->resources[RESOURCE_RUNNING_TIME];
	const double whole = (double)(times[0].value + times[1].value + times[2].value);
	struct table *table = &block_add(document, BLOCK_TABLE, "wall time of all threads")->table;

	table_add_column(table, "state", NAMES);
	add_time_columns(result, table);
	for (size_t i = 0; whole > 0 && i < LENGTH(states); i++) {
		table_add(table, states[i]);
		add_time(result, table, (double)times[i].value, whole);
	}
}

static int longest_blocked_first(const void *left, const void *right)
{
	const struct row *a = *(const struct row *const *)left,
			 *b = *(const struct row *const *)right;
	const double x = row_resource(a, RESOURCE_BLOCKED_TIME);
	const double y = row_resource(b, RESOURCE_BLOCKED_TIME);

	if (x != y)
		return x > y ? -1 : 1;
	return strcmp(a->name, b->name) ?: strcmp(a->module, b->module);
}

static void add_blocked_functions(struct document *document)
{
	const struct result *result = document->result;
	const double whole = row_resource(result->total, RESOURCE_BLOCKED_TIME);
	struct table *table = &block_add(document, BLOCK_TABLE, "functions that blocked")->table;
	struct rows rows = {0};

	for (size_t i = 0; i < result->rows.count; i++) {
		struct row *row = result->rows.items[i];

		if (row->kind == ROW_FUNCTION &&
		    row_resource(row, RESOURCE_BLOCKED_TIME) > LEAST_BLOCKED * whole)
			*ARENA_PUSH(document->arena, rows.items, rows.count) = row;
	}
	if (rows.count)
		qsort(rows.items, rows.count, sizeof(struct row *), longest_blocked_first);
	table_add_column(table, "function", NAMES);
	table_add_column(table, "module", NAMES);
	add_time_columns(result, table);
	for (size_t i = 0; i < MIN(rows.count, BLOCKED_FUNCTIONS); i++) {
		add_name(document, table, rows.items[i]);
		add_time(result, table, row_resource(rows.items[i], RESOURCE_BLOCKED_TIME), whole);
	}
}

void add_waiting(struct document *document)
{
	if (!document->result->profile)
		return;
	add_thread_states(document);
	add_blocked_functions(document);
}
