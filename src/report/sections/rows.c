/* The sections that show the rows below the total, and how runs or ranks differed. */
#include <stdlib.h>
#include <string.h>

#include "analysis/merge.h"
#include "report/document.h"

/* Only this many tasks or ranks are listed, since there can be many thousands. */
enum { MOST_LINES = 20 };

/* A line of a table: one row, or a sum of rows. */
struct row_line {
	const struct row *row;
	const char *label, *name;
	long double size; /* what the lines are ordered by */
	struct rows members;
};

struct row_lines {
	struct row_line *items;
	size_t count;
};

static bool has_name_column(enum row_kind kind)
{
	return row_types[kind].has_id && !row_types[kind].is_place;
}

/* The time of all threads is shown only if some region ran in several at once. */
static bool shows_resource(const struct result *result, struct row_lines lines,
                           enum resource resource)
{
	const struct row *first = lines.items->row;
	bool is_threaded = false;

	if (resource == RESOURCE_START)
		return false;
	if (resource == RESOURCE_TIME)
		return row_types[first->kind].has_own_time;
	for (size_t i = 0; i < lines.count; i++)
		is_threaded |= row_resource(lines.items[i].row, RESOURCE_THREAD_TIME) >
		               row_seconds(lines.items[i].row);
	return resource == RESOURCE_THREAD_TIME
	               ? is_threaded
	               : row_has_column(first, resource_column(result, resource));
}

/* The mark on an estimated time adds no legend, since a note explains it. */
static void add_resource(struct table *table, const struct column *column, const struct cell *cell)
{
	const bool had_marks = table->has_marks;

	table_add_resource(table, column, cell);
	table->has_marks = had_marks || cell->status > STATUS_ESTIMATED;
}

static void add_line(struct table *table, const struct row_line *line, const bool shown[RESOURCES])
{
	const struct result *result = table->result;
	const struct row *row = line->row;
	const struct row_type *type = &row_types[row->kind];

	table_add_row(table);
	if (type->parent != ROW_TOTAL)
		table_add(table, row_types[type->parent].name, NAMES, row->parent->name);
	table_add(table, type->name, NAMES, line->label);
	if (has_name_column(row->kind))
		table_add(table, row->kind == ROW_RANK ? "host" : "name", NAMES, line->name);
	for (enum resource resource = 0; resource < RESOURCES; resource++)
		if (shown[resource])
			add_resource(table, resource_column(result, resource),
			             &row->resources[resource]);
	for (size_t place = 0; place < result->measure_count; place++) {
		const size_t i = measure_at(table->document, place);

		if (is_worth_showing(table->document, i))
			table_add_measure(table, &result->columns[i], row->cells[i].value,
			                  row->cells[i].status);
	}
}

/* Every kind of row is printed by this. */
static void add_lines(struct document *document, const char *title, struct row_lines lines)
{
	struct table *table = table_begin(document, title);
	bool shown[RESOURCES];

	table->keys = has_name_column(lines.items->row->kind) ? 2 : 1;
	for (enum resource resource = 0; resource < RESOURCES; resource++)
		shown[resource] = shows_resource(document->result, lines, resource);
	for (size_t i = 0; i < lines.count; i++)
		add_line(table, &lines.items[i], shown);
}

static struct row_lines lines_of(struct arena *arena, struct rows rows)
{
	const struct row_lines lines = {ARENA_NEW(arena, struct row_line, rows.count), rows.count};

	for (size_t i = 0; i < rows.count; i++) {
		const struct row *row = rows.items[i];

		lines.items[i] = (struct row_line){
			.row = row,
			.label = has_name_column(row->kind) ? arena_format(arena, "%ld", row->id)
		                                            : row_label(arena, row),
			.name = row->name ?: "",
			.members = {&rows.items[i], 1}};
	}
	return lines;
}

static struct row_line sum_lines(const struct document *document, const struct row_line *lines,
                                 size_t count, const char *name)
{
	struct arena *arena = document->arena;
	struct row_line sum = {.name = name};

	for (const struct row_line *line = lines; line < lines + count; line++) {
		sum.size += line->size;
		for (size_t i = 0; i < line->members.count; i++)
			*ARENA_PUSH(arena, sum.members.items, sum.members.count) =
				line->members.items[i];
	}
	sum.label = arena_format(arena, "%zux", sum.members.count);
	sum.row = rows_sum(document->result, arena, sum.members);
	return sum;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct row_line *)a)->name, ((const struct row_line *)b)->name);
}

static int largest_first(const void *a, const void *b)
{
	const struct row_line *x = a, *y = b;

	return COMPARE(y->size, x->size) ?: strverscmp(x->label, y->label) ?: by_name(x, y);
}

static struct row_lines sum_by_name(const struct document *document, struct row_lines lines)
{
	struct row_lines sums = {0};

	qsort(lines.items, lines.count, sizeof *lines.items, by_name);
	for (size_t first = 0, end = 0; first < lines.count; first = end) {
		while (end < lines.count && !by_name(&lines.items[first], &lines.items[end]))
			end++;
		*ARENA_PUSH(document->arena, sums.items, sums.count) = sum_lines(
			document, &lines.items[first], end - first, lines.items[first].name);
	}
	return sums;
}

static void add_largest(struct document *document, const char *title, struct row_lines all)
{
	struct row_lines lines = {.count = MIN(all.count, MOST_LINES + 1)};

	qsort(all.items, all.count, sizeof *all.items, largest_first);
	lines.items = arena_copy(document->arena, all.items, lines.count, sizeof *all.items);
	if (all.count > lines.count)
		lines.items[MOST_LINES] = sum_lines(document, &all.items[MOST_LINES],
		                                    all.count - MOST_LINES, "(others)");
	add_lines(document, title, lines);
}

/* The rows that add_largest() has shown one by one. */
static struct rows largest_rows(struct arena *arena, struct row_lines sorted)
{
	const size_t count = sorted.count > MOST_LINES + 1 ? MOST_LINES : sorted.count;
	struct rows rows = {0};

	for (size_t i = 0; i < count; i++)
		*ARENA_PUSH(arena, rows.items, rows.count) = sorted.items[i].members.items[0];
	return rows;
}

/* Ranks are ordered by their time, and tasks by the first event that any of them has counted. */
static size_t ordering_column(const struct result *result, struct rows rows)
{
	for (size_t column = 0;
	     rows.items[0]->kind != ROW_RANK && column < asked_event_count(result); column++)
		for (size_t i = 0; i < rows.count; i++)
			if (rows.items[i]->cells[column].value > 0)
				return column;
	return result->measure_count + RESOURCE_TIME;
}

static void add_in_order_of_size(struct document *document, struct rows rows)
{
	struct arena *arena = document->arena;
	const enum row_kind kind = rows.items[0]->kind;
	const size_t column = ordering_column(document->result, rows);
	const struct column *order = &document->result->columns[column];
	const struct row_lines lines = lines_of(arena, rows);

	for (size_t i = 0; i < lines.count; i++)
		lines.items[i].size = fmaxl(rows.items[i]->cells[column].value, 0);
	add_largest(document,
	            kind == ROW_RANK ? "per rank, slowest first"
	                             : arena_format(arena, "%s, by %s", row_types[kind].title,
	                                            order->kind == COLUMN_EVENT
	                                                    ? escape_word(arena, order->name)
	                                                    : "time"),
	            lines);
	if (kind == ROW_PROCESS)
		add_process_commands(document, largest_rows(arena, lines), column);
	if (kind == ROW_RANK || rows.count <= MOST_LINES + 1)
		return;
	const struct row_lines sums = sum_by_name(document, lines);

	if (sums.count > 1 && sums.count < lines.count)
		add_largest(document, arena_format(arena, "%s name", row_types[kind].title), sums);
}

static void add_pinned_line(struct table *table, struct rows rows, size_t index)
{
	const struct column *column = &table->result->columns[index];
	const bool adds_up = column->kind == COLUMN_EVENT && !column->is_level;
	enum status worst = table->result->total->cells[index].status;
	struct stats stats = {.min = NAN, .max = NAN, .mean = NAN};
	long double sum = 0;

	table_add_row(table);
	table_add(table, "measure", NAMES, table_name_of(table, column, NULL));
	for (size_t i = 0; i < rows.count; i++) {
		const struct cell *cell = &rows.items[i]->cells[index];

		table_add_value(table, row_label(table->arena, rows.items[i]), column, cell->value,
		                cell->status);
		if (!isfinite(cell->value))
			continue;
		stats_add(&stats, (double)cell->value);
		sum += cell->value;
		worst = MAX(worst, cell->status);
	}
	table_add_value(table, "sum", column, adds_up && stats.n ? sum : NAN, worst);
	table_add_value(table, "min", column, stats.min, worst);
	table_add_value(table, "max", column, stats.max, worst);
	table_add_value(table, "mean", column, stats.mean, worst);
}

/* Under -C each CPU is a column, as in likwid-perfctr. */
static void add_pinned(struct document *document, struct rows rows)
{
	const struct result *result = document->result;
	struct table *table = table_begin(document, row_types[ROW_CPU].title);

	table->keys = 1;
	table->row_per_measure = true;
	for (size_t place = 0; place < result->measure_count; place++) {
		const size_t i = measure_at(document, place);

		if (is_worth_showing(document, i) &&
		    status_has_value(result->total->cells[i].status))
			add_pinned_line(table, rows, i);
	}
}

static void add_calls(struct document *document, struct rows regions)
{
	const struct result *result = document->result;
	struct table *table = table_begin(document, "regions, per call");

	table->keys = 2;
	for (size_t i = 0; i < regions.count; i++) {
		for (size_t k = 0; k < asked_event_count(result); k++) {
			const struct stats *stats = cell_stats(&regions.items[i]->cells[k]);

			if (!stats->n)
				continue;
			table_add_row(table);
			table_add(table, "region", NAMES, regions.items[i]->name);
			table_add(table, "event", NAMES, result->columns[k].name);
			table_add(table, "calls", NUMBERS, format_whole(table->arena, stats->n));
			table_add_statistics(table, stats, result->columns[k].unit);
		}
	}
}

static void add_kinds(struct document *document, enum row_kind first, enum row_kind end)
{
	const struct result *result = document->result;

	for (enum row_kind kind = first; kind < end; kind++) {
		const struct rows rows = rows_of_kind(document->arena, &result->rows, kind);

		if (!rows.count)
			continue;
		if (kind == ROW_CPU && result->pinned)
			add_pinned(document, rows);
		else if (has_name_column(kind) && row_types[kind].parent == ROW_TOTAL)
			add_in_order_of_size(document, rows);
		else
			add_lines(document, row_types[kind].title, lines_of(document->arena, rows));
		if (kind == ROW_REGION && result->stats_level >= 1)
			add_calls(document, rows);
	}
}

void add_breakdown(struct document *document)
{
	add_kinds(document, 0, ROW_REGION);
}

void add_regions(struct document *document)
{
	add_kinds(document, ROW_REGION, ROW_FUNCTION);
}

/* The rank that has the greatest value; "-" in a series. */
static const char *greatest_rank(struct arena *arena, struct rows ranks,
                                 const struct spread *spread)
{
	if (ranks.count != spread->count || spread->stats.min == spread->stats.max)
		return "-";
	for (size_t i = 0; i < ranks.count; i++)
		if (spread->values[i] == spread->stats.max)
			return arena_format(arena, "%ld", ranks.items[i]->id);
	return "-";
}

static void add_spread(struct table *table, struct rows ranks, const struct row *row, size_t index)
{
	const struct column *column = &table->result->columns[index];
	const struct spread *spread = row->cells[index].spread;
	const enum status status = row->cells[index].status;

	if (!is_worth_showing(table->document, index) || !is_compared(row, column) ||
	    row_types[row->kind].is_sampled || !spread || !spread->stats.n)
		return;
	table_add_row(table);
	table_add(table, "measure", NAMES, table_name_of(table, column, row->name));
	table_add_value(table, "mean", column, spread->stats.mean, status);
	table_add_value(table, "std.dev.", column, stats_stddev(&spread->stats), status);
	table_add_value(table, "median", column, spread->median, status);
	table_add_value(table, "min", column, spread->stats.min, status);
	table_add_value(table, "max", column, spread->stats.max, status);
	table_add(table, "outliers", NUMBERS, format_whole(table->arena, spread->outliers));
	table_add(table, "max rank", NUMBERS, greatest_rank(table->arena, ranks, spread));
}

void add_spreads(struct document *document)
{
	const struct result *result = document->result;

	if ((result->runs < 2 && result->ranks < 2) || result_is_sweep(result))
		return;
	const struct rows ranks = rows_of_kind(document->arena, &result->rows, ROW_RANK);
	const char *title =
		arena_format(document->arena, "over %zu %s", result->ranks ?: result->runs,
	                     result->ranks ? "ranks" : "runs");
	struct table *table = table_begin(document, title);

	table->keys = 1;
	table->row_per_measure = true;
	for (size_t i = 0; i < result->rows.count; i++)
		for (size_t place = 0; place < result->column_count; place++)
			add_spread(table, ranks, result->rows.items[i], column_at(result, place));
}
