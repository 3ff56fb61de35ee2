/* -I: a line for each interval, or with a breakdown a small table. */
#include "report/formats.h"
#include "report/sections.h"

/* Columns keep their places from line to line, as long as the values are no wider than this. */
enum { STEADY_WIDTH = 12, LINES_PER_HEADING = 24 };

struct shown {
	size_t *measures;
	size_t count;
};

/* Whether it is an event of a group whose metrics can stand for it. */
static bool is_operand(const struct result *result, size_t column)
{
	if (!result->metric_count || result->metrics->implied)
		return false;
	for (size_t i = 0; i < result->legend_count; i++)
		for (size_t k = 0; k < result->legends[i].column_count; k++)
			if (result->legends[i].columns[k] == column)
				return true;
	return false;
}

/* Depends on nothing that changes during the run. */
static struct shown choose(struct printer *p, const struct interval *interval, bool compact)
{
	const struct result *result = p->result;
	struct shown shown = {0};

	for (size_t i = 0; i < measure_count(result); i++) {
		if (measure_of(result, &interval->figures, i).status >= STATUS_NOT_SUPPORTED)
			continue;
		if (i < event_count(result) &&
		    (result->columns[i].total_only || (compact && is_operand(result, i))))
			continue;
		*ARENA_PUSH(p->arena, shown.measures, shown.count) = i;
	}
	return shown;
}

static void add_column(struct table *table, const char *heading, size_t least_width)
{
	table_number_column(table, heading);

	struct table_column *column = &table->columns[table->column_count - 1];

	column->width = MAX(column->width, least_width);
	column->is_filled = true;
}

static struct table begin_table(struct printer *p, const struct interval *interval,
                                struct shown shown)
{
	struct table table = {.arena = p->arena};

	add_column(&table, "time_s", STEADY_WIDTH);
	if (interval->row_count)
		table_text_column(&table, "where");
	for (size_t i = 0; i < shown.count; i++) {
		const struct measure measure =
			measure_of(p->result, &interval->figures, shown.measures[i]);

		add_column(&table, measure_heading(p->arena, &measure),
		           interval->row_count ? 0 : STEADY_WIDTH);
	}
	return table;
}

static void add_line(struct table *table, const struct result *result, struct shown shown,
                     const char *time, const char *where, const struct figures *figures)
{
	table_add(table, time);
	if (where)
		table_add(table, where);
	for (size_t i = 0; i < shown.count; i++) {
		const struct measure measure = measure_of(result, figures, shown.measures[i]);

		table_add_measure(table, &measure);
	}
}

static void add_lines(struct table *table, const struct result *result, struct shown shown,
                      const struct interval *interval)
{
	struct arena *arena = table->arena;
	const char *time = arena_format(arena, "%.6f", interval->end_s);

	for (size_t i = 0; i < interval->row_count; i++)
		add_line(table, result, shown, time,
		         escape_word(arena, row_label(arena, &interval->rows[i])),
		         &interval->rows[i].figures);
	add_line(table, result, shown, time, interval->row_count ? "all" : NULL,
	         &interval->figures);
}

void text_interval(struct printer *p, const struct interval *interval)
{
	struct shown shown = choose(p, interval, false);
	struct table table = begin_table(p, interval, shown);

	if (interval->row_count && !table_fits(p, &table)) {
		shown = choose(p, interval, true);
		table = begin_table(p, interval, shown);
	}
	add_lines(&table, p->result, shown, interval);

	/* Only a terminal has an edge, and scrolls the headings out of sight. */
	const bool wraps = p->terminal_width && !table_fits(p, &table);
	const bool scrolled = p->terminal_width && p->intervals % LINES_PER_HEADING == 0;

	if (wraps)
		table.keys = interval->row_count ? 2 : 1;
	if (p->intervals && (wraps || interval->row_count))
		end_line(p);
	if (!p->intervals || scrolled || wraps || interval->row_count)
		table_print(p, &table);
	else
		table_print_body(p, &table);
}
