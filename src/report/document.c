#include "report/document.h"

#include <string.h>

#include "base/shell.h"

enum { LONGEST_UNFOLDED = 7 };

struct document document_build(const struct printer *p, bool is_page, section *const *sections)
{
	struct document document = {p->arena, p->result, is_page, .unicode = p->unicode,
	                            .is_styled = p->colour && !is_page};

	while (*sections)
		(*sections++)(&document);
	return document;
}

const char *document_title(const struct document *document)
{
	const struct result *result = document->result;

	if (result->command.count)
		return command_line(document->arena, &result->command);
	return result->target ?: "pcount";
}

struct block *block_add(struct document *document, enum block_kind kind, const char *title)
{
	struct block *block = ARENA_NEW(document->arena, struct block, 1);

	*block = (struct block){
		kind, title, .table = {.arena = document->arena, .is_styled = document->is_styled}};
	*ARENA_PUSH(document->arena, document->blocks, document->block_count) = block;
	return block;
}

void message_add(struct block *block, const char *label, const char *text, enum colour colour)
{
	*ARENA_PUSH(block->table.arena, block->facts, block->fact_count) =
		(struct fact){label, text, colour};
}

void fact_add(struct block *block, const char *label, const char *text)
{
	if (text && *text)
		message_add(block, label, text, COLOUR_PLAIN);
}

bool block_is_empty(const struct block *block)
{
	if (block->kind == BLOCK_TABLE)
		return block->table.cell_count == block->table.column_count;
	if (block->kind == BLOCK_FLAME_GRAPHS)
		return !block->flames.graph_count;
	return block->kind == BLOCK_PLOTS ? !block->plot_count : !block->fact_count;
}

struct table_column *table_add_column(struct table *table, const char *heading,
                                      enum content content)
{
	struct table_column *column = ARENA_PUSH(table->arena, table->columns, table->column_count);

	column->content = content;
	table_add_coloured(table, heading, COLOUR_BOLD);
	return column;
}

void table_add_seconds_column(struct table *table, const char *heading)
{
	table_add_column(table,
	                 arena_format(table->arena, "%s%s", heading, table->is_styled ? "" : "_s"),
	                 NUMBERS);
}

/* A resource's name ends with its unit, as time_s does. A styled table has that in each cell. */
static const char *unit_in_name(const struct column *column)
{
	const char *suffix = column->kind == COLUMN_RESOURCE ? strrchr(column->name, '_') : NULL;

	return same_text(suffix, "_s") || same_text(suffix, "_KiB") ? suffix + 1 : NULL;
}

const char *table_name_of(const struct table *table, const struct column *column,
                          const char *region)
{
	const char *unit = table->is_styled ? unit_in_name(column) : NULL;

	if (!unit)
		return column_heading(table->arena, column, region);
	const char *name =
		arena_strndup(table->arena, column->name, (size_t)(unit - column->name - 1));

	return name_in_region(table->arena, strcmp(name, "peak") ? name : "peak memory", region);
}

size_t measure_at(const struct document *document, size_t place)
{
	const struct result *result = document->result;

	return document->is_styled ? (result->event_count + place) % result->measure_count : place;
}

size_t column_at(const struct result *result, size_t place)
{
	return (result->measure_count + place) % result->column_count;
}

void table_add_coloured(struct table *table, const char *text, enum colour colour)
{
	struct table_column *column = &table->columns[table->cell_count % table->column_count];

	if (table->cell_count >= table->column_count && text && *text && strcmp(text, "-"))
		column->is_filled = true;
	*ARENA_PUSH(table->arena, table->cells, table->cell_count) =
		(struct table_cell){.text = text, .colour = colour};
}

void table_add(struct table *table, const char *text)
{
	table_add_coloured(table, text, COLOUR_PLAIN);
}

void table_add_bar(struct table *table, double start, double length, enum colour colour)
{
	table->columns[table->cell_count % table->column_count].is_filled |= length > 0;
	*ARENA_PUSH(table->arena, table->cells, table->cell_count) =
		(struct table_cell){.colour = colour, .bar_start = start, .bar_length = length};
}

void table_add_marked(struct table *table, const char *text, enum status status)
{
	if (status == STATUS_EXACT || !status_has_value(status)) {
		table_add(table, text);
		return;
	}
	table->has_marks = true;
	table_add_coloured(
		table,
		arena_format(table->arena, "%s%c", text, status == STATUS_ESTIMATED ? '~' : '?'),
		COLOUR_WARNING);
}

void table_add_seconds(struct table *table, double seconds, int decimals)
{
	table_add(table, table->is_styled ? format_quantity(table->arena, seconds, "s")
	                                  : format_fixed(table->arena, seconds, decimals));
}

void table_add_value(struct table *table, const struct column *column, long double value,
                     enum status status)
{
	/* A metric's unit is in its heading. */
	const char *unit = unit_in_name(column) ?: column->kind == COLUMN_EVENT ? column->unit : "";

	table_add_marked(table,
	                 table->is_styled ? format_quantity(table->arena, value, unit)
	                                  : format_value(table->arena, column, value),
	                 isfinite(value) ? status : STATUS_EXACT);
}

struct table table_transposed(const struct table *table)
{
	struct table turned = {table->arena, .keys = 1, .has_marks = table->has_marks,
	                       .is_styled = table->is_styled};

	for (size_t row = 0; row < table->cell_count; row += table->column_count) {
		struct strings keys = {0};

		for (size_t i = 0; i < table->keys; i++)
			if (table->columns[i].is_filled)
				strings_add(table->arena, &keys, table->cells[row + i].text ?: "");
		table_add_column(&turned, strings_join(table->arena, &keys, " "),
		                 row ? NUMBERS : NAMES);
	}
	for (size_t i = table->keys; i < table->column_count; i++)
		for (size_t at = i; table->columns[i].is_filled && at < table->cell_count;
		     at += table->column_count)
			table_add_coloured(&turned, table->cells[at].text,
			                   at == i ? COLOUR_PLAIN : table->cells[at].colour);
	return turned;
}

/* After the separator that leaves the two parts most alike in length; 0 for no fold. */
static size_t fold_point(const char *heading)
{
	const size_t length = strlen(heading);
	size_t best = 0;

	for (size_t at = 2; length > LONGEST_UNFOLDED && at + 1 < length; at++)
		if ((strchr("-_. ", heading[at - 1]) || heading[at] == '[') &&
		    MAX(at, length - at) < MAX(best, length - best))
			best = at;
	return best;
}

struct table table_with_folded_headings(const struct table *table)
{
	struct table folded = *table;
	const size_t count = table->column_count;

	folded.cell_count += count;
	folded.cells = ARENA_NEW(table->arena, struct table_cell, folded.cell_count);
	memcpy(folded.cells + count, table->cells, table->cell_count * sizeof *table->cells);
	for (size_t i = 0; i < count; i++) {
		const char *heading = table->cells[i].text ?: "";
		const size_t at = fold_point(heading);

		folded.cells[i] = table->cells[i];
		if (*heading)
			folded.cells[i].text = arena_strndup(table->arena, heading,
			                                     at - (at && heading[at - 1] == ' '));
		folded.cells[count + i].text = heading + at;
	}
	return folded;
}

struct table table_without_dispensable(const struct table *table)
{
	struct table less = *table;

	less.columns =
		arena_copy(table->arena, table->columns, table->column_count, sizeof *less.columns);
	for (size_t i = 0; i < less.column_count; i++)
		less.columns[i].is_filled &= !less.columns[i].is_dispensable;
	return less;
}
