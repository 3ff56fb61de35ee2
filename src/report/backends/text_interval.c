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

static void add_live_column(struct table *table, const char *heading, size_t least_width)
{
	struct table_column *column = table_add_column(table, heading, NUMBERS);

	column->least_width = least_width;
	column->is_filled = true;
}

static struct table live_headings(struct printer *p, const struct row *total, bool compact)
{
	const struct result *result = p->result;
	static const struct style style = {DETAIL_FULL, .is_for_scripts = true};
	struct table table = {p->arena, result, .style = &style};

	add_live_column(&table, "time_s", STEADY_WIDTH);
	if (total->children.count)
		table_add_column(&table, "where", NAMES);
	for (size_t i = 0; i < result->measure_count; i++)
		if (is_shown_live(result, total, i, compact))
			add_live_column(&table, column_heading(p->arena, &result->columns[i], NULL),
			                total->children.count ? 0 : STEADY_WIDTH);
	return table;
}

/* A line for the interval, or with a breakdown a small table. */
static struct table live_table(struct printer *p, const struct interval *interval)
{
	const struct result *result = p->result;
	const struct row *total = interval->row;
	const char *time = arena_format(p->arena, "%.6f", interval->end_s);
	struct table table = live_headings(p, total, false);
	bool compact = false;

	if (total->children.count) {
		const struct fitted_table headings = table_fit(p, &table);

		compact = !table_fits(&headings);
		table = live_headings(p, total, compact);
	}
	for (size_t i = 0; i <= total->children.count; i++) {
		const struct row *row =
			i < total->children.count ? total->children.items[i] : total;

		table_add(&table, time);
		if (total->children.count)
			table_add(&table, row == total ? "all" : row_label(p->arena, row));
		for (size_t k = 0; k < result->measure_count; k++)
			if (is_shown_live(result, total, k, compact))
				table_add_value(&table, &result->columns[k], row->cells[k].value,
				                row->cells[k].status);
	}
	return table;
}

void text_interval(struct printer *p, const struct interval *interval)
{
	struct table table = live_table(p, interval);
	const struct fitted_table fitted = table_fit(p, &table);
	const bool has_rows = interval->row->children.count;
	/* Lines wrap and headings repeat only on a terminal, which has an edge and scrolls. */
	const bool wraps = p->terminal_width && !table_fits(&fitted);
	const bool scrolled = p->terminal_width && p->intervals % LINES_PER_HEADING == 0;

	if (wraps)
		table.keys = has_rows ? 2 : 1;
	if (p->intervals && (wraps || has_rows))
		fputc('\n', p->out);
	print_fitted(p, &fitted, !p->intervals || scrolled || wraps || has_rows);
}
