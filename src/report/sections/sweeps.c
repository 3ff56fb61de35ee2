/* The sections of --sweep: a table with a row for each point, and plots against a parameter. */
#include <stdlib.h>
#include <string.h>

#include "report/document.h"

/* Values that are spread more unevenly than this, as powers of two soon are, are spaced evenly. */
enum { MOST_GAPS_IN_AXIS = 40, MOST_LABELS = 8 };

static struct rows points_of(const struct document *document)
{
	return rows_of_kind(document->arena, &document->result->rows, ROW_POINT);
}

static bool is_time(const struct result *result, size_t index)
{
	return index == result->measure_count + RESOURCE_TIME;
}

/* What is zero or missing at every point is a detail. */
static bool is_shown(const struct document *document, struct rows points, size_t index)
{
	bool has_value = document_shows(document, DETAIL_FULL);

	for (size_t i = 0; i < points.count && !has_value; i++)
		has_value = fabsl(points.items[i]->cells[index].value) > 0;
	return has_value && is_compared(points.items[0], &document->result->columns[index]);
}

static void add_point(struct table *table, const struct row *row, const bool *shown)
{
	const struct result *result = table->result;

	table->keys = row->point->names.count;
	table_add_row(table);
	for (size_t i = 0; i < row->point->names.count; i++) {
		table_add(table, row->point->names.items[i], NAMES, row->point->values.items[i]);
		table_last_column(table)->is_filled = true;
	}
	for (size_t place = 0; place < result->column_count; place++) {
		const size_t index = column_at(result, place);

		if (!shown[index])
			continue;
		table_add_mean(table, &result->columns[index], &row->cells[index]);
		if (!is_time(result, index))
			continue;
		table_add(table, "speed-up", NUMBERS, format_fixed(table->arena, speed_up(row), 2));
		table_mark_translator(table, &result->columns[index]);
	}
}

void add_sweep(struct document *document)
{
	const struct rows points = points_of(document);

	if (!points.count)
		return;
	struct block *block = block_add(document, BLOCK_TABLE, row_types[ROW_POINT].title);
	bool *shown = ARENA_NEW(document->arena, bool, document->result->column_count);

	for (size_t i = 0; i < document->result->column_count; i++)
		shown[i] = is_shown(document, points, i);
	if (document->result->runs > 1)
		fact_add(block, NULL,
		         "values are means, and +- is the standard deviation of the runs");
	for (size_t i = 0; i < points.count; i++)
		add_point(&block->table, points.items[i], shown);
}

/* What all plots share: the first parameter along x, and a curve for each setting of the others. */
struct sweep_layout {
	struct rows points;
	struct strings values, curves;
	double *xs; /* for each of the values */
	struct plot frame;
};

static size_t find_or_add(struct arena *arena, struct strings *list, const char *text)
{
	for (size_t i = list->count; i--;)
		if (!strcmp(list->items[i], text))
			return i;
	strings_add(arena, list, text);
	return list->count - 1;
}

/* "level=9, file=a" */
static const char *other_parameters(struct arena *arena, const struct point *point)
{
	struct strings pairs = {0};

	for (size_t i = 1; i < point->names.count; i++)
		strings_add_format(arena, &pairs, "%s=%s", point->names.items[i],
		                   point->values.items[i]);
	return strings_join(arena, &pairs, ", ");
}

/* Fails unless the values are numbers in one direction, with no gap too small to see. */
static bool place_by_value(struct sweep_layout *layout)
{
	const size_t count = layout->values.count;
	double *xs = layout->xs, least_gap = INFINITY;
	char *end;

	for (size_t i = 0; i < count; i++) {
		xs[i] = strtod(layout->values.items[i], &end);
		if (*end || end == layout->values.items[i] || !(fabs(xs[i]) < 1e15))
			return false;
		if (i && !((xs[i] - xs[i - 1]) * (xs[1] - xs[0]) > 0))
			return false;
		least_gap = i ? fmin(least_gap, fabs(xs[i] - xs[i - 1])) : least_gap;
	}
	const double low = fmin(xs[0], xs[count - 1]), high = fmax(xs[0], xs[count - 1]);
	const double gaps = (high - low) / least_gap;

	layout->frame.x = axis_over(low, high, fmin(gaps, MOST_LABELS));
	return count > 1 && gaps <= (double)MAX(count, MOST_GAPS_IN_AXIS);
}

static void place_evenly(struct sweep_layout *layout)
{
	const double count = (double)layout->values.count;

	for (size_t i = 0; i < layout->values.count; i++)
		layout->xs[i] = (double)i;
	layout->frame.x =
		(struct axis){-0.5, count - 0.5, ceil(count / MOST_LABELS), layout->values};
}

static struct sweep_layout lay_out(struct arena *arena, struct rows points)
{
	struct sweep_layout layout = {.points = points,
	                              .frame.x_label = points.items[0]->point->names.items[0]};

	for (size_t i = 0; i < points.count; i++) {
		find_or_add(arena, &layout.values, points.items[i]->point->values.items[0]);
		find_or_add(arena, &layout.curves, other_parameters(arena, points.items[i]->point));
	}
	layout.xs = ARENA_NEW(arena, double, layout.values.count);
	if (!place_by_value(&layout))
		place_evenly(&layout);
	return layout;
}

/* A speed-up is given the time's cell, and takes its relative spread from that. */
static struct plot_dot make_dot(struct arena *arena, const struct row *row, const struct cell *cell,
                                bool of_speed_up)
{
	const double value = of_speed_up ? speed_up(row) : (double)cell->value;
	const double reach = cell->spread ? fabs(value / (double)cell->value) *
	                                            stats_stddev(&cell->spread->stats)
	                                  : 0;

	return (struct plot_dot){
		.y = value,
		.reach = isfinite(reach) ? reach : 0,
		.label = arena_format(arena, "%s: %s", row->name, format_real(arena, value))};
}

static void add_plot(const struct document *document, struct block *block,
                     struct sweep_layout *layout, size_t index, bool of_speed_up)
{
	struct arena *arena = document->arena;
	const struct column *column = &document->result->columns[index];
	struct plot plot = layout->frame;
	enum status worst = STATUS_EXACT;
	double low = 0, high = 0;

	plot.curve_count = layout->curves.count;
	plot.curves = ARENA_NEW(arena, struct plot_curve, plot.curve_count);
	for (size_t i = 0; i < layout->points.count; i++) {
		const struct row *row = layout->points.items[i];
		const char *others = other_parameters(arena, row->point);
		struct plot_curve *curve =
			&plot.curves[find_or_add(arena, &layout->curves, others)];
		struct plot_dot dot = make_dot(arena, row, &row->cells[index], of_speed_up);

		curve->label = others;
		if (!isfinite(dot.y))
			continue;
		dot.x = layout->xs[find_or_add(arena, &layout->values,
		                               row->point->values.items[0])];
		*ARENA_PUSH(arena, curve->dots, curve->dot_count) = dot;
		low = fmin(low, dot.y < 0 ? dot.y - dot.reach : 0);
		high = fmax(high, dot.y + dot.reach);
		worst = MAX(worst, row->cells[index].status);
	}
	plot.title = of_speed_up ? "speed-up" : column->name;
	plot.y_unit = worst ? arena_format(arena, "%s (%s)", column->unit, status_names[worst])
	                    : column->unit;
	if (column_includes_translator(document->result, column))
		plot.y_unit = arena_format(arena, "%s (with the translator)", plot.y_unit);
	plot.y = to_whole_ticks(axis_over(low, high, 5));
	if (high > low)
		*ARENA_PUSH(arena, block->plots, block->plot_count) = plot;
}

void add_sweep_plots(struct document *document)
{
	const struct result *result = document->result;
	const struct rows points = points_of(document);

	if (!points.count)
		return;
	struct sweep_layout layout = lay_out(document->arena, points);
	struct block *block =
		block_add(document, BLOCK_PLOTS,
	                  arena_format(document->arena, "Against %s", layout.frame.x_label));

	fact_add(block, NULL,
	         "A dot is the mean, and its bar reaches one standard deviation each way.");
	for (size_t place = 0; place < result->column_count; place++) {
		const size_t index = column_at(result, place);

		if (is_compared(points.items[0], &result->columns[index]))
			add_plot(document, block, &layout, index, false);
		if (is_time(result, index))
			add_plot(document, block, &layout, index, true);
	}
}
