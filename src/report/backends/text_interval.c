/* The lines that -I prints while the command runs. */
#include "report/backends/text.h"

/* Columns keep their places as long as the values are no wider than STEADY_WIDTH. */
enum { STEADY_WIDTH = 12, LINES_PER_HEADING = 24 };

/* Whether it is an event of a group whose metrics can stand for it. */
static bool is_operand(const struct result *result, size_t column)
{
	if (result->measure_count == result->event_count ||
	    result->columns[result->event_count].implied)
		return false;
	for (size_t i = 0; i < result->legend_count; i++)
		for (size_t k = 0; k < result->legends[i].column_count; k++)
			if (result->legends[i].columns[k] == column)
				return true;
	return false;
}

/* This depends on nothing that changes during the run, so every line has the same columns. */
static bool is_shown_live(const struct result *result, const struct row *total, size_t index,
                          bool compact)
{
	const struct column *column = &result->columns[index];

	return total->cells[index].status < STATUS_NOT_SUPPORTED && !column->unasked &&
	       !column->total_only && !(compact && is_operand(result, index));
}

static bool headings_fit(const struct printer *p, const struct row *total)
{
	size_t width = GAP + STEADY_WIDTH;

	for (size_t i = 0; i < p->result->measure_count; i++)
		if (is_shown_live(p->result, total, i, false))
			width += GAP +
			         text_width(column_heading(p->arena, &p->result->columns[i], NULL));
	return width <= table_room(p);
}

/* Shows the last column even while it has no values, so that the later ones stay in place. */
static void keep_column(struct table *table, size_t least_width)
{
	table_last_column(table)->least_width = least_width;
	table_last_column(table)->is_filled = true;
}

/* A line for the interval, or with a breakdown a small table. */
static void add_live_rows(struct table *table, const struct interval *interval, bool compact)
{
	const struct result *result = table->result;
	const struct row *total = interval->row;
	const struct rows *rows = &total->children;
	const char *time = arena_format(table->arena, "%.6f", interval->end_s);

	for (size_t i = 0; i <= rows->count; i++) {
		const struct row *row = i < rows->count ? rows->items[i] : total;

		table_add_row(table);
		table_add(table, "time_s", NUMBERS, time);
		keep_column(table, STEADY_WIDTH);
		if (rows->count)
			table_add(table, "where", NAMES,
			          row == total ? "all" : row_label(table->arena, row));
		for (size_t k = 0; k < result->measure_count; k++) {
			if (!is_shown_live(result, total, k, compact))
				continue;
			table_add_measure(table, &result->columns[k], row->cells[k].value,
			                  row->cells[k].status);
			keep_column(table, rows->count ? 0 : STEADY_WIDTH);
		}
	}
}

void text_interval(struct printer *p, const struct interval *interval)
{
	static const struct style style = {DETAIL_FULL, .is_for_scripts = true};
	const struct document document = {p->arena, p->result, .style = &style};
	struct table table = {p->arena, p->result, .document = &document};
	const bool has_rows = interval->row->children.count;

	add_live_rows(&table, interval, has_rows && !headings_fit(p, interval->row));

	const struct fitted_table fitted = table_fit(p, &table);
	/* Lines wrap and headings repeat only on a terminal, which has an edge and scrolls. */
	const bool wraps = p->terminal_width && !table_fits(&fitted);
	const bool scrolled = p->terminal_width && p->intervals % LINES_PER_HEADING == 0;

	if (wraps)
		table.keys = has_rows ? 2 : 1;
	if (p->intervals && (wraps || has_rows))
		fputc('\n', p->out);
	print_fitted(p, &fitted, !p->intervals || scrolled || wraps || has_rows);
}
