#include "report/table.h"

#include <string.h>

enum { GAP = 2, WIDTH_OFF_TERMINAL = 120 };

static void add_column(struct table *table, const char *heading, bool is_text)
{
	ARENA_PUSH(table->arena, table->columns, table->column_count)->is_text = is_text;
	table_add_inked(table, heading, INK_BOLD);
}

void table_text_column(struct table *table, const char *heading)
{
	add_column(table, heading, true);
}

void table_number_column(struct table *table, const char *heading)
{
	add_column(table, heading, false);
}

void table_add_inked(struct table *table, const char *text, enum ink ink)
{
	struct table_column *column = &table->columns[table->cell_count % table->column_count];

	column->is_filled |= table->cell_count >= table->column_count && *text && strcmp(text, "-");
	column->width = MAX(column->width, text_width(text));
	*ARENA_PUSH(table->arena, table->cells, table->cell_count) = (struct table_cell){text, ink};
}

void table_add(struct table *table, const char *text)
{
	table_add_inked(table, text, INK_PLAIN);
}

void table_add_value(struct table *table, const char *text, enum status status)
{
	const char *mark = format_mark(status);

	if (!*mark || !strcmp(text, "-")) {
		table_add(table, text);
		return;
	}
	table->has_marks = true;
	table_add_inked(table, arena_format(table->arena, "%s%s", text, mark), INK_YELLOW);
}

static size_t width_of(const struct table *table, size_t first, size_t end)
{
	size_t width = 0;

	for (size_t i = first; i < end; i++)
		if (table->columns[i].is_filled)
			width += GAP + table->columns[i].width;
	return width;
}

bool table_is_empty(const struct table *table)
{
	return table->cell_count == table->column_count;
}

static size_t room(const struct printer *p)
{
	return p->terminal_width ?: WIDTH_OFF_TERMINAL;
}

bool table_fits(const struct printer *p, const struct table *table)
{
	return width_of(table, 0, table->column_count) <= room(p);
}

/* The end of the block of columns that begins with this one. */
static size_t block_end(const struct table *table, size_t first, size_t width)
{
	size_t end = first;

	if (!table->keys)
		return table->column_count;
	for (; end < table->column_count; end++) {
		const size_t used = width_of(table, first, end),
			     next = width_of(table, end, end + 1);

		if (used && next && width_of(table, 0, table->keys) + used + next > width)
			break;
	}
	return end;
}

static size_t print_cells(struct printer *p, const struct table *table,
                          const struct table_cell *row, size_t first, size_t end, size_t edge)
{
	for (size_t i = first; i < end; i++) {
		const struct table_column *column = &table->columns[i];

		if (!column->is_filled)
			continue;

		const char *text = row[i].text;

		if (row == table->cells)
			text = escape_word(p->arena, text);
		else if (!i && table->row_per_measure)
			text = arena_format(p->arena, "%s:", text);
		p->ink = row[i].ink;
		if (column->is_text)
			put_left(p, edge + GAP, text);
		else
			put_right(p, edge + GAP + column->width, text);
		edge += GAP + column->width;
	}
	return edge;
}

static void print_from(struct printer *p, const struct table *table, size_t first_cell)
{
	for (size_t first = table->keys;;) {
		const size_t end = block_end(table, first, room(p));

		for (size_t i = first_cell; i < table->cell_count; i += table->column_count) {
			const struct table_cell *row = &table->cells[i];

			print_cells(p, table, row, first, end,
			            print_cells(p, table, row, 0, table->keys, 0));
			end_line(p);
		}
		if ((first = end) == table->column_count)
			break;
		end_line(p);
	}
	if (table->has_marks && !p->marks_explained) {
		fputs("  (" MARKS_EXPLAINED ")\n", p->out);
		p->marks_explained = true;
	}
}

void table_print(struct printer *p, const struct table *table)
{
	if (table_is_empty(table))
		return;
	if (table->title)
		put_heading(p, "%s:", table->title);
	for (size_t i = 0; i < table->captions.count; i++)
		fprintf(p->out, "  %s\n", table->captions.items[i]);
	print_from(p, table, 0);
}

void table_print_body(struct printer *p, const struct table *table)
{
	print_from(p, table, table->column_count);
}
