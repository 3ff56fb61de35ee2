/* Lays tables out as text, and makes them fit a terminal. */
#include <string.h>

#include "report/backends/text.h"

enum { WIDTH_OFF_TERMINAL = 120, SHORT_NAME_WIDTH = 28, SHORTEST_NAME_WIDTH = 18 };

static bool is_aligned_left(const struct table_column *column)
{
	return column->content != NUMBERS && column->content != UNITS && column->content != BARS;
}

static const char *cell_text(const struct table *table, size_t row, size_t column)
{
	struct arena *arena = table->arena;
	const enum content content = table->columns[column].content;
	const struct table_cell *cell = &table->rows[row].cells[column];
	const char *text = content == FUNCTIONS
	                           ? shorten_function(arena, cell->text, LONGEST_FUNCTION)
	                           : cell->text;
	const bool is_fitted = table->layout == LAYOUT_FITTED;
	const int indent = (int)(GAP * cell->depth);

	if (!table->document->style->is_for_scripts)
		return content == NUMBERS && row ? group_digits(arena, text ?: "")
		                                 : arena_format(arena, "%*s%s", indent, "",
		                                                escape_text(arena, text ?: ""));
	if (!row && is_fitted)
		return escape_word(arena, text);
	if (!text || (content == NUMBERS && *text))
		return text;
	if (content != PHRASES && content != PATHS)
		return escape_word(arena, text);
	return arena_format(arena, "%*s%s", is_fitted ? indent : 0, "", escape_text(arena, text));
}

void print_fixed(struct printer *p, const struct table *table)
{
	for (size_t row = table->layout == LAYOUT_RULED ? 0 : 1; row < table->row_count; row++) {
		const size_t indent = (size_t)GAP * table->rows[row].cells->depth;
		struct text_line line = {p, 0};

		for (size_t i = 0; i < table->column_count; i++) {
			const struct table_column *column = &table->columns[i];
			const char *text = cell_text(table, row, i);

			if (text && is_aligned_left(column))
				put_left(&line,
				         MAX(column->position, i ? line.cursor + GAP : indent),
				         text, COLOUR_PLAIN);
			else if (text)
				put_right(&line, column->position, text, COLOUR_PLAIN);
		}
		fputc('\n', p->out);
		if (!row)
			fputs("----------------------------------------    ----------------    "
			      "----------------\n",
			      p->out);
	}
}

size_t table_room(const struct printer *p)
{
	return p->terminal_width ?: WIDTH_OFF_TERMINAL;
}

struct fitted_table table_fit(const struct printer *p, const struct table *table)
{
	const char ***texts = ARENA_NEW(p->arena, const char **, table->row_count);
	size_t *widths = ARENA_NEW(p->arena, size_t, table->column_count);

	for (size_t row = 0; row < table->row_count; row++) {
		texts[row] = ARENA_NEW(p->arena, const char *, table->column_count);
		for (size_t i = 0; i < table->column_count; i++) {
			texts[row][i] = cell_text(table, row, i) ?: "-";

			const size_t width =
				MAX(text_width(texts[row][i]), table->columns[i].least_width);

			if (table->columns[i].is_filled)
				widths[i] = MAX(widths[i], GAP + width);
		}
	}
	return (struct fitted_table){table, texts, widths, table_room(p)};
}

static size_t width_of_first(const struct fitted_table *fitted, size_t columns)
{
	size_t width = 0;

	for (size_t i = 0; i < columns; i++)
		width += fitted->widths[i];
	return width;
}

bool table_fits(const struct fitted_table *fitted)
{
	return width_of_first(fitted, fitted->table->column_count) <= fitted->room;
}

/* Where the columns from `first` on have to wrap. */
static size_t wrap_point(const struct fitted_table *fitted, size_t first)
{
	const struct table *table = fitted->table;
	const size_t keys = width_of_first(fitted, table->keys);
	size_t end = first;

	for (size_t used = 0; end < table->column_count; used += fitted->widths[end++])
		if (table->keys && used && fitted->widths[end] &&
		    keys + used + fitted->widths[end] > fitted->room)
			break;
	if (end < table->column_count && table->columns[end].follows_previous)
		return end > first + 1 ? end - 1 : end + 1;
	return end;
}

/* Prints the keys of a row, and its columns from `first` to `end`. */
static void print_row(struct printer *p, const struct fitted_table *fitted, size_t row,
                      size_t first, size_t end)
{
	const struct table *table = fitted->table;
	struct text_line line = {p, 0};

	for (size_t i = 0, edge = 0; i < end; i++) {
		const char *text = fitted->texts[row][i];
		const enum colour colour = table->rows[row].cells[i].colour;

		if (!fitted->widths[i] || (i >= table->keys && i < first))
			continue;
		if (row && !i && table->row_per_measure && table->document->style->is_for_scripts)
			text = arena_format(p->arena, "%s:", text);
		if (*text && is_aligned_left(&table->columns[i]))
			put_left(&line, edge + GAP, text, colour);
		else if (*text)
			put_right(&line, edge + fitted->widths[i], text, colour);
		edge += fitted->widths[i];
	}
	fputc('\n', p->out);
}

void print_fitted(struct printer *p, const struct fitted_table *fitted, bool with_headings)
{
	const struct table *table = fitted->table;

	for (size_t first = table->keys, end = 0; end < table->column_count; first = end) {
		if (end)
			fputc('\n', p->out);
		end = wrap_point(fitted, first);
		for (size_t row = with_headings ? 0 : 1; row < table->row_count; row++)
			print_row(p, fitted, row, first, end);
	}
	if (table->legend || (table->has_marks && !p->marks_explained) ||
	    (table->has_translator_marks && !p->translator_explained))
		fprintf(p->out, "  (%s)\n", table_marks_explained(table));
	p->marks_explained |= table->has_marks;
	p->translator_explained |= table->has_translator_marks;
}

static size_t count_wraps(const struct fitted_table *fitted)
{
	size_t wraps = 0;

	for (size_t end = wrap_point(fitted, fitted->table->keys);
	     end < fitted->table->column_count; end = wrap_point(fitted, end))
		wraps++;
	return wraps;
}

/* A name keeps both ends, and more of its last, where related names differ. */
static const char *shortened(const struct printer *p, const char *text, size_t width,
                             enum content content)
{
	const char *dots = p->unicode ? "…" : "..", *head = text, *tail = text + strlen(text);
	const size_t kept = width - text_width(dots), first = content == PHRASES ? kept : kept / 4;

	if (text_width(text) <= width)
		return text;
	if (content == FUNCTIONS)
		return shorten_function(p->arena, text, width);
	for (size_t i = 0; i < first; i++)
		head += utf8_length(head);
	for (size_t i = first; i < kept; i += (*tail & 0xc0) != 0x80)
		tail--;
	return arena_format(p->arena, "%.*s%s%s", (int)(head - text), text, dots, tail);
}

/* A column with no heading has statuses, which stay whole. */
static bool can_shorten(const struct table *table, size_t column)
{
	return is_aligned_left(&table->columns[column]) &&
	       (!column || table->rows->cells[column].text);
}

static size_t width_with_limit(const struct fitted_table *fitted, size_t limit)
{
	size_t width = 0;

	for (size_t i = 0; i < fitted->table->column_count; i++)
		width += can_shorten(fitted->table, i) ? MIN(fitted->widths[i], limit)
		                                       : fitted->widths[i];
	return width;
}

/*
 * Narrows the widest columns of text until the table fits. If that would leave less than `least` of
 * them, each gets at most half the room.
 */
static void shorten_to_fit(const struct printer *p, const struct fitted_table *fitted, size_t least)
{
	const struct table *table = fitted->table;
	size_t limit = MAX(fitted->room, GAP + least);

	while (limit > GAP + least && width_with_limit(fitted, limit) > fitted->room)
		limit--;
	if (width_with_limit(fitted, limit) > fitted->room)
		limit = MAX(GAP + SHORT_NAME_WIDTH, fitted->room / 2);
	for (size_t i = 0; i < table->column_count; i++) {
		if (!can_shorten(table, i))
			continue;
		fitted->widths[i] = MIN(fitted->widths[i], limit);
		for (size_t row = 0; row < table->row_count; row++)
			fitted->texts[row][i] = shortened(p, fitted->texts[row][i], limit - GAP,
			                                  table->columns[i].content);
	}
}

/* Of the forms of a table that is too wide, the first that wraps least is printed. */
void print_styled(struct printer *p, struct table table)
{
	table.keys = MAX(table.keys, 1);
	struct fitted_table best = table_fit(p, &table);

	if (table_fits(&best)) {
		print_fitted(p, &best, true);
		return;
	}
	const struct table less = table_without_dispensable(&table);
	const struct table forms[] = {table, table_with_folded_headings(&table), less,
	                              table_with_folded_headings(&less), table_transposed(&table)};

	static const size_t name_widths[] = {SHORT_NAME_WIDTH, SHORTEST_NAME_WIDTH};

	for (size_t i = 0; i < LENGTH(forms) * LENGTH(name_widths); i++) {
		const struct fitted_table other = table_fit(p, &forms[i % LENGTH(forms)]);

		shorten_to_fit(p, &other, name_widths[i / LENGTH(forms)]);
		if (!i || count_wraps(&other) < count_wraps(&best))
			best = other;
	}
	print_fitted(p, &best, true);
}
