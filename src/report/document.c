/* Builds the blocks and tables of a document. */
#include "report/document.h"

#include <assert.h>

#include "base/shell.h"
#include "report/style.h"

struct document *document_make(const struct printer *p, struct style style,
                               section *const *sections)
{
	struct document *document = ARENA_NEW(p->arena, struct document, 1);

	*document =
		(struct document){p->arena, p->result,
	                          arena_copy(p->arena, &style, 1, sizeof style), .focus = p->focus};
	document_add(document, sections);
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
	                        .table = {document->arena, document->result, .document = document}};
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

void fact_format(struct block *block, const char *label, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fact_add(block, label, arena_vformat(block->table.arena, format, args));
	va_end(args);
}

bool block_is_empty(const struct block *block)
{
	if (block->kind == BLOCK_TABLE)
		return !block->table.row_count;
	return block->kind == BLOCK_PLOTS ? !block->plot_count : !block->fact_count;
}

size_t column_at(const struct result *result, size_t place)
{
	return (result->measure_count + place) % result->column_count;
}

struct table *table_begin(struct document *document, const char *title)
{
	return &block_add(document, BLOCK_TABLE, title)->table;
}

void table_add_row(struct table *table)
{
	if (!table->row_count)
		(void)ARENA_PUSH(table->arena, table->rows, table->row_count);
	assert(table->rows[table->row_count - 1].count == table->column_count);
	ARENA_PUSH(table->arena, table->rows, table->row_count)->cells =
		ARENA_NEW(table->arena, struct table_cell, table->column_count);
}

struct table_cell *table_add(struct table *table, const char *heading, enum content content,
                             const char *text)
{
	struct table_row *headings = table->rows, *row = &table->rows[table->row_count - 1];

	if (row == headings + 1) {
		ARENA_PUSH(table->arena, table->columns, table->column_count)->content = content;
		*ARENA_PUSH(table->arena, headings->cells, headings->count) =
			(struct table_cell){.text = heading, .colour = COLOUR_BOLD};
	}
	assert(row->count < table->column_count && table->columns[row->count].content == content);
	table->columns[row->count].is_filled |= has_content(text);
	ARENA_PUSH(table->arena, row->cells, row->count)->text = text;
	return table_last(table);
}

struct table_cell *table_last(const struct table *table)
{
	const struct table_row *row = &table->rows[table->row_count - 1];

	return &row->cells[row->count - 1];
}

struct table_column *table_last_column(const struct table *table)
{
	return &table->columns[table->rows[table->row_count - 1].count - 1];
}
