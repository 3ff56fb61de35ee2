#include "report/document.h"

#include <string.h>

#include "base/shell.h"

struct document document_build(const struct printer *p, bool is_page, section *const *sections)
{
	struct document document = {p->arena, p->result, is_page, .unicode = p->unicode,
	                            .is_brief = p->colour && !is_page};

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

	*block = (struct block){kind, title, .table.arena = document->arena};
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
		COLOUR_YELLOW);
}

void table_add_value(struct table *table, const struct column *column, long double value,
                     enum status status)
{
	table_add_marked(table, format_value(table->arena, column, value),
	                 isfinite(value) ? status : STATUS_EXACT);
}
