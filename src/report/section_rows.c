#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/sections.h"

/* Of tasks and ranks, which can be many thousands. */
enum { MOST_LINES = 20 };

/* A row, or a sum of rows, with the size that orders it. */
struct share {
	const char *label, *name;
	long double size;
	size_t members;
	struct figures figures;
};

struct shares {
	struct share *items;
	size_t count;
};

static void print_places(struct printer *p, table_printer *print, struct rows rows)
{
	const char *kind = row_kind_name(rows.items->kind);
	struct table table = {p->arena, arena_format(p->arena, "per %s", kind), .keys = 1};

	table_text_column(&table, kind);
	table_measure_columns(&table, p->result);
	for (size_t i = 0; i < rows.count; i++) {
		table_add(&table, row_label(p->arena, &rows.items[i]));
		table_add_figures(&table, p->result, &rows.items[i].figures);
	}
	print(p, &table);
}

static void add_pinned_line(struct table *table, const struct result *result, struct rows rows,
                            size_t index)
{
	struct measure measure = measure_of(result, &result->total, index);
	enum status worst = measure.status;
	struct stats stats = {0};
	long double sum = 0;

	table_add(table, measure_heading(table->arena, &measure));
	for (size_t i = 0; i < rows.count; i++) {
		measure = measure_of(result, &rows.items[i].figures, index);
		table_add_measure(table, &measure);
		if (!isfinite(measure.value))
			continue;
		stats_add(&stats, (double)measure.value);
		sum += measure.value;
		worst = MAX(worst, measure.status);
	}
	measure.status = worst;
	measure.value = stats.n && measure.adds_up ? sum : NAN;
	table_add_measure(table, &measure);
	for (enum statistic statistic = 0; statistic <= STATISTIC_MEAN; statistic++) {
		measure.value = statistic_of(&stats, statistic);
		table_add_measure(table, &measure);
	}
}

static void print_pinned(struct printer *p, table_printer *print, struct rows rows)
{
	static const char *const summaries[] = {"sum", "min", "max", "mean"};
	struct table table = {p->arena, "per cpu", .keys = 1, .row_per_measure = true};

	table_text_column(&table, "measure");
	for (size_t i = 0; i < rows.count; i++)
		table_number_column(&table, row_label(p->arena, &rows.items[i]));
	for (size_t i = 0; i < LENGTH(summaries); i++)
		table_number_column(&table, summaries[i]);
	for (size_t i = 0; i < measure_count(p->result); i++)
		if (status_has_value(measure_of(p->result, &p->result->total, i).status))
			add_pinned_line(&table, p->result, rows, i);
	print(p, &table);
}

/* The first event that the rows have counted, or NO_INDEX. */
static size_t ordering_column(const struct result *result, struct rows rows)
{
	for (size_t column = 0; column < event_count(result); column++)
		for (size_t i = 0; i < rows.count; i++)
			if (rows.items[i].figures.counts[column].value > 0)
				return column;
	return NO_INDEX;
}

/* Their size is that column's count, or else their time. */
static struct shares shares_of(struct arena *arena, struct rows rows, size_t column)
{
	const struct shares shares = {ARENA_NEW(arena, struct share, rows.count), rows.count};

	for (size_t i = 0; i < rows.count; i++) {
		const struct row *row = &rows.items[i];
		const long double size = column == NO_INDEX ? row->figures.elapsed_s
		                                            : row->figures.counts[column].value;

		shares.items[i] = (struct share){arena_format(arena, "%ld", row->id),
		                                 escape_word(arena, row->name), fmaxl(size, 0), 1,
		                                 row->figures};
	}
	return shares;
}

static struct count sum_counts(const struct share *shares, size_t count, size_t column)
{
	struct count sum = {.value = NAN, .error95 = NAN};

	for (const struct share *share = shares; share < shares + count; share++) {
		const struct count *part = &share->figures.counts[column];

		if (!isnan(part->value))
			sum.value = part->value + (isnan(sum.value) ? 0 : sum.value);
		sum.status = MAX(sum.status, MIN(part->status, STATUS_INCOMPLETE));
	}
	return sum;
}

/* Its time is that of the longest. */
static struct share sum_of(struct printer *p, const struct share *shares, size_t count)
{
	const struct result *result = p->result;
	struct share sum = {.name = shares->name};

	for (const struct share *share = shares; share < shares + count; share++) {
		sum.size += share->size;
		sum.members += share->members;
		sum.figures.elapsed_s = MAX(sum.figures.elapsed_s, share->figures.elapsed_s);
	}
	sum.label = arena_format(p->arena, "%zux", sum.members);
	sum.figures.counts = ARENA_NEW(p->arena, struct count, result->column_count);
	sum.figures.metrics = ARENA_NEW(p->arena, struct derived, result->metric_count);
	for (size_t i = 0; i < result->column_count; i++)
		sum.figures.counts[i] =
			sum_counts(shares, result->columns[i].is_level ? 0 : count, i);
	figures_derive(result, &sum.figures);
	return sum;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct share *)a)->name, ((const struct share *)b)->name);
}

static int largest_first(const void *a, const void *b)
{
	const struct share *x = a, *y = b;

	if (x->size != y->size)
		return x->size > y->size ? -1 : 1;
	return strverscmp(x->label, y->label) ?: by_name(x, y);
}

static struct shares sum_by_name(struct printer *p, struct shares shares)
{
	struct shares sums = {0};

	qsort(shares.items, shares.count, sizeof *shares.items, by_name);
	for (size_t first = 0, end = 0; first < shares.count; first = end) {
		while (end < shares.count && !by_name(&shares.items[first], &shares.items[end]))
			end++;
		*ARENA_PUSH(p->arena, sums.items, sums.count) =
			sum_of(p, &shares.items[first], end - first);
	}
	return sums;
}

static void print_largest(struct printer *p, table_printer *print, enum row_kind kind,
                          const char *title, struct shares shares)
{
	struct table table = {p->arena, title, .keys = 2};

	qsort(shares.items, shares.count, sizeof *shares.items, largest_first);
	table_text_column(&table, row_kind_name(kind));
	table_text_column(&table, kind == ROW_RANK ? "host" : "name");
	if (kind == ROW_RANK)
		table_number_column(&table, "time_s");
	table_measure_columns(&table, p->result);
	for (size_t i = 0; i < MIN(shares.count, MOST_LINES + 1); i++) {
		struct share share = shares.items[i];

		if (i == MOST_LINES && shares.count > MOST_LINES + 1) {
			share = sum_of(p, &shares.items[i], shares.count - i);
			share.name = "(others)";
		}
		table_add(&table, share.label);
		table_add(&table, share.name);
		if (kind == ROW_RANK)
			table_add(&table, format_seconds(p->arena, share.figures.elapsed_s));
		table_add_figures(&table, p->result, &share.figures);
	}
	print(p, &table);
}

static void print_tasks(struct printer *p, table_printer *print, struct rows rows)
{
	const enum row_kind kind = rows.items->kind;
	const size_t column = ordering_column(p->result, rows);
	const struct shares shares = shares_of(p->arena, rows, column);
	const char *order = column == NO_INDEX
	                            ? "time"
	                            : escape_word(p->arena, p->result->columns[column].name);

	print_largest(p, print, kind,
	              arena_format(p->arena, "per %s, by %s", row_kind_name(kind), order), shares);
	if (rows.count <= MOST_LINES + 1)
		return;

	const struct shares sums = sum_by_name(p, shares);

	if (sums.count > 1 && sums.count < shares.count)
		print_largest(p, print, kind,
		              arena_format(p->arena, "per %s name", row_kind_name(kind)), sums);
}

void section_rows(struct printer *p, table_printer *print)
{
	const struct rows all = {p->result->rows, p->result->row_count};

	for (enum row_kind kind = 0; kind < ROW_KINDS; kind++) {
		const struct rows rows = rows_of_kind(all, kind);

		if (!rows.count)
			continue;
		if (kind == ROW_RANK)
			print_largest(p, print, kind, "per rank, slowest first",
			              shares_of(p->arena, rows, NO_INDEX));
		else if (kind == ROW_THREAD || kind == ROW_PROCESS)
			print_tasks(p, print, rows);
		else if (kind == ROW_CPU && p->result->pinned)
			print_pinned(p, print, rows);
		else
			print_places(p, print, rows);
	}
}
