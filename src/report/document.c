/* Builds the blocks and tables of a document. */
#include "report/document.h"

#include "base/shell.h"
#include "report/style.h"

struct document document_make(const struct printer *p, struct style style, section *const *sections)
{
	struct document document = {p->arena, p->result,
	                            arena_copy(p->arena, &style, 1, sizeof style),
	                            .focus = p->focus};

	document_add(&document, sections);
	return document;
}

void document_add(struct document *document, section *const *sections)
{
	while (*sections)
		(*sections++)(document);
}

bool document_shows(const struct document *document, enum detail detail)
{
	return detail <= document->style->detail;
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

	*block = (struct block){kind, title,
	                        .table = {.arena = document->arena,
	                                  .result = document->result,
	                                  .style = document->style}};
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

size_t column_at(const struct result *result, size_t place)
{
	return (result->measure_count + place) % result->column_count;
}

/* Marks the next cell's column as one to print, if the back end has room for it. */
static void fill_column(struct table *table)
{
	struct table_column *column = &table->columns[table->cell_count % table->column_count];

	column->is_filled |= column->detail <= table->style->detail;
}

void table_add_coloured(struct table *table, const char *text, enum colour colour)
{

	if (table->cell_count >= table->column_count && has_content(text))
		fill_column(table);
	*ARENA_PUSH(table->arena, table->cells, table->cell_count) =
		(struct table_cell){.text = text, .colour = colour};
}

void table_add(struct table *table, const char *text)
{
	table_add_coloured(table, text, COLOUR_PLAIN);
}

void table_add_bar(struct table *table, double start, double length, enum colour colour)
{
	if (length > 0)
		fill_column(table);
	*ARENA_PUSH(table->arena, table->cells, table->cell_count) =
		(struct table_cell){.colour = colour, .bar_start = start, .bar_length = length};
}

struct table_cell *table_last(const struct table *table)
{
	return &table->cells[table->cell_count - 1];
}
