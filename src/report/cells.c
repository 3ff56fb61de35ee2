/* Writes the numbers and names of a table's cells, in the style of the document's back end. */
#include <string.h>

#include "analysis/interval_stats.h"
#include "report/style.h"

enum { PLAIN_SPARKLINE_WIDTH = 40, STYLED_SPARKLINE_WIDTH = 28 };

static bool is_for_scripts(const struct table *table)
{
	return table->document->style->is_for_scripts;
}

size_t measure_at(const struct document *document, size_t place)
{
	const struct result *result = document->result;

	if (document->style->is_for_scripts)
		return place;
	return (result->event_count + place) % result->measure_count;
}

/* A metric's unit is in its heading, and not in its cells. */
static const char *unit_in_cells(const struct column *column)
{
	if (column->kind != COLUMN_RESOURCE)
		return column->kind == COLUMN_EVENT ? column->unit : "";

	const enum dimension_kind kind = column->dimension.kind;

	return kind == DIMENSION_TIME ? "s" : kind == DIMENSION_BYTES ? "KiB" : "";
}

const char *table_name_of(const struct table *table, const struct column *column,
                          const char *region)
{
	if (column->label && !is_for_scripts(table))
		return name_in_region(table->arena, column->label, region);
	return column_heading(table->arena, column, region);
}

void table_mark_translator(struct table *table, const struct column *column)
{
	struct table_cell *cell = table_last(table);

	if (!column_includes_translator(table->result, column) || !has_content(cell->text))
		return;
	cell->text = arena_format(table->arena, "%s*", cell->text);
	table->has_translator_marks = true;
}

const char *table_marks_explained(const struct table *table)
{
	struct strings parts = {0};

	if (table->legend)
		strings_add(table->arena, &parts, table->legend);
	if (table->has_marks)
		strings_add(table->arena, &parts, "~ marks an estimate, and ? an incomplete count");
	if (table->has_translator_marks)
		strings_add(table->arena, &parts, "* includes the translator's own work");
	return strings_join(table->arena, &parts, "; ");
}

/* A number, marked if it is not exact. awk ignores what follows the digits. */
static void table_add_marked(struct table *table, const char *heading, const char *text,
                             enum status status)
{
	struct table_cell *cell = table_add(table, heading, NUMBERS, text);

	if (status == STATUS_EXACT || !status_has_value(status) || !has_content(text))
		return;
	table->has_marks = true;
	cell->text =
		arena_format(table->arena, "%s%c", text, status == STATUS_ESTIMATED ? '~' : '?');
	cell->colour = COLOUR_WARNING;
}

void table_add_quantity(struct table *table, const char *heading, long double value,
                        const char *unit, const char *digits, enum status status)
{
	table_add_marked(table, heading,
	                 is_for_scripts(table) ? digits
	                                       : format_quantity(table->arena, value, unit),
	                 status);
	if (table->document->style->keeps_digits && *unit && fabsl(value) > 0)
		table_last(table)->in_full = arena_format(table->arena, "%s %s", digits, unit);
}

void table_add_unmarked(struct table *table, const char *heading, const struct column *column,
                        long double value)
{
	table_add_quantity(table, heading, value, unit_in_cells(column),
	                   format_value(table->arena, column, value), STATUS_EXACT);
}

void table_add_value(struct table *table, const char *heading, const struct column *column,
                     long double value, enum status status)
{
	table_add_quantity(table, heading, value, unit_in_cells(column),
	                   format_value(table->arena, column, value), status);
	table_mark_translator(table, column);
}

void table_add_measure(struct table *table, const struct column *column, long double value,
                       enum status status)
{
	table_add_value(table, table_name_of(table, column, NULL), column, value, status);
}

void table_add_resource(struct table *table, const struct column *column, const struct cell *cell)
{
	table_add_quantity(
		table, table_name_of(table, column, NULL), cell->value, unit_in_cells(column),
		format_fixed(table->arena, cell->value, column->is_real ? 6 : 0), cell->status);
	table_mark_translator(table, column);
}

void table_add_seconds(struct table *table, const char *heading, double seconds, int decimals)
{
	if (is_for_scripts(table))
		heading = arena_format(table->arena, "%s_s", heading);
	table_add_quantity(table, heading, seconds, "s",
	                   format_fixed(table->arena, seconds, decimals), STATUS_EXACT);
	table_mark_translator(table, resource_column(table->result, RESOURCE_TIME));
}

void table_add_rate(struct table *table, const struct column *column, double per_second,
                    enum status status)
{
	if (is_for_scripts(table))
		table_add_marked(table, arena_format(table->arena, "%s/s", column->name),
		                 format_real(table->arena, per_second), status);
	else
		table_add_marked(table, column->name,
		                 format_rate(table->arena, per_second, column->unit), status);
	table_mark_translator(table, resource_column(table->result, RESOURCE_TIME));
}

/* People get the mean and its noise in one cell, so that the table can be turned on its side. */
void table_add_mean(struct table *table, const struct column *column, const struct cell *cell)
{
	const char *noise = format_noise(table->arena, cell->spread);

	table_add_measure(table, column, cell->value, cell->status);
	if (is_for_scripts(table)) {
		table_add(table, "+-", NUMBERS, noise);
		table_last_column(table)->follows_previous = true;
	} else if (has_content(noise)) {
		table_last(table)->text =
			arena_format(table->arena, "%s %s%s", table_last(table)->text,
		                     table->document->style->unicode ? "±" : "+-", noise);
	}
}

static const char *change_text(const struct table *table, double fraction)
{
	return is_for_scripts(table) ? format_change(table->arena, fraction)
	                             : format_brief_change(table->arena, fraction);
}

void table_add_change(struct table *table, double change, double low, double high,
                      enum colour colour)
{
	const char *range =
		arena_format(table->arena, is_for_scripts(table) ? "[%s,%s]" : "%s to %s",
	                     change_text(table, low), change_text(table, high));

	table_add(table, "change", NUMBERS, change_text(table, change))->colour = colour;
	table_add(table, "95% interval", NUMBERS, isfinite(low) && isfinite(high) ? range : "-");
}

/* The signs rise from zero to the greatest rate. Only zero itself gets the lowest sign. */
void table_add_sparkline(struct table *table, const struct timeline *timeline, size_t column)
{
	static const char *const signs[2][9] = {{"_", ".", ":", "-", "=", "+", "*", "#", "@"},
	                                        {"_", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
	struct plot_step *steps;
	const size_t count = timeline_steps(
		table->arena, timeline, column,
		is_for_scripts(table) ? PLAIN_SPARKLINE_WIDTH : STYLED_SPARKLINE_WIDTH, &steps);
	struct strings line = {0};
	double greatest = NAN;

	for (size_t i = 0; i < count; i++)
		greatest = fmax(greatest, steps[i].cell.mean);
	for (size_t i = 0; i < count; i++) {
		const double mean = steps[i].cell.mean;
		const size_t level = mean > 0 ? (size_t)ceil(8 * (mean / greatest)) : 0;

		strings_add(table->arena, &line,
		            isnan(mean) ? "?" : signs[table->document->style->unicode][level]);
	}
	table_add(table, "over time", NAMES,
	          isnan(greatest) ? "-" : strings_join(table->arena, &line, ""));
}

size_t timeline_steps(struct arena *arena, const struct timeline *timeline, size_t column,
                      size_t most_steps, struct plot_step **steps)
{
	const size_t count = MIN(most_steps, timeline->slice_count);

	*steps = ARENA_NEW(arena, struct plot_step, count);
	for (size_t i = 0; i < count; i++) {
		const size_t first = i * timeline->slice_count / count;
		const size_t end = (i + 1) * timeline->slice_count / count;

		(*steps)[i] = (struct plot_step){
			timeline->slices[first].start_s, timeline->slices[end - 1].end_s,
			timeline_merge(&timeline->slices[first], end - first, column)};
	}
	return count;
}

const char *join_figures(const struct document *document, const struct strings *figures)
{
	return strings_join(document->arena, figures, document->style->unicode ? " · " : ", ");
}
