/* The back end for plain text and terminals. It also prints the lines of -I. */
#include <string.h>

#include "report/document.h"

enum { GAP = 2, WIDTH_OFF_TERMINAL = 120, SHORTEST_NAME = 28 };
/* Under -I, columns keep their places as long as the values are no wider than STEADY_WIDTH. */
enum { STEADY_WIDTH = 12, LINES_PER_HEADING = 24 };

/* The line that is being written, and its width so far. */
struct text_line {
	struct printer *p;
	size_t cursor;
};

/* In characters, of valid UTF-8. */
static size_t text_width(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

/* Starts the text at that column, or later if the line is too full to leave a space. */
static void put_left(struct text_line *line, size_t start, const char *text, enum colour colour)
{
	/* A warning is magenta, since yellow cannot be read on a light background. */
	static const int codes[] = {
		[COLOUR_BOLD] = 1, [COLOUR_RED] = 31, [COLOUR_GREEN] = 32, [COLOUR_WARNING] = 35};
	FILE *out = line->p->out;

	if (line->cursor)
		start = MAX(start, line->cursor + 1);
	for (size_t column = line->cursor; column < start; column++)
		putc_unlocked(' ', out);
	if (line->p->colour && colour)
		fprintf(out, "\033[%dm%s\033[0m", codes[colour], text);
	else
		fputs(text, out);
	line->cursor = start + text_width(text);
}

static void put_right(struct text_line *line, size_t end, const char *text, enum colour colour)
{
	const size_t width = text_width(text);

	put_left(line, end > width ? end - width : 0, text, colour);
}

static void print_title(struct printer *p, const char *title)
{
	put_left(&(struct text_line){p, 0}, 0, title, COLOUR_BOLD);
	fputc('\n', p->out);
}

/* A command to copy, which begins with sudo and ends the text, is one word. */
static struct strings split_for_wrapping(struct arena *arena, const char *text)
{
	const char *command = strstr(text, " sudo ");
	struct strings words = strings_split(
		arena, command ? arena_strndup(arena, text, (size_t)(command - text)) : text, ' ');

	if (command)
		strings_add(arena, &words, command + 1);
	return words;
}

/* Breaks the text at spaces, so that a terminal does not break it within a word. */
static void put_wrapped(struct text_line *line, size_t start, const char *text, enum colour colour)
{
	const struct strings words = split_for_wrapping(line->p->arena, text);
	const size_t room = line->p->terminal_width;

	if (line->cursor + 1 + text_width(text) <= room || !room || !line->p->colour) {
		put_left(line, start, text, colour);
		return;
	}
	for (size_t i = 0; i < words.count; i++) {
		if (line->cursor > start + GAP &&
		    line->cursor + 1 + text_width(words.items[i]) > room) {
			fputc('\n', line->p->out);
			line->cursor = 0;
			put_left(line, start + GAP, words.items[i], colour);
		} else {
			put_left(line, start, words.items[i], colour);
		}
	}
}

static void print_facts(struct printer *p, const struct block *block)
{
	const size_t start = block->indented || block->kind == BLOCK_TABLE ? GAP : 0;

	for (const struct fact *fact = block->facts; fact < block->facts + block->fact_count;
	     fact++) {
		struct text_line line = {p, 0};

		if (fact->label)
			put_left(&line, start, arena_format(p->arena, "%s:", fact->label),
			         fact->colour);
		put_wrapped(&line, start, escape_text(p->arena, fact->text),
		            fact->label ? COLOUR_PLAIN : fact->colour);
		fputc('\n', p->out);
	}
}

static bool is_aligned_left(const struct table_column *column)
{
	return column->content == NAMES || column->content == PHRASES;
}

static const char *cell_text(struct arena *arena, const struct table *table, size_t index)
{
	const enum content content = table->columns[index % table->column_count].content;
	const char *text = table->cells[index].text;

	if (table->is_styled && content == NUMBERS && index >= table->column_count)
		return group_digits(arena, text ?: "");
	if (table->is_styled)
		return arena_format(arena, "%*s%s", (int)(GAP * table->cells[index].depth), "",
		                    escape_text(arena, text ?: ""));
	if (index < table->column_count && table->layout == LAYOUT_FITTED)
		return escape_word(arena, text);
	if (content == NUMBERS || !text)
		return text;
	return content == PHRASES ? escape_text(arena, text) : escape_word(arena, text);
}

static void print_fixed(struct printer *p, const struct table *table)
{
	for (size_t first = 0; first < table->cell_count; first += table->column_count) {
		struct text_line line = {p, 0};

		for (size_t i = 0; i < table->column_count; i++) {
			const struct table_column *column = &table->columns[i];
			const char *text = cell_text(p->arena, table, first + i);
			const enum colour colour = table->cells[first + i].colour;
			const size_t indent = (size_t)GAP * table->cells[first + i].depth;

			if (text && is_aligned_left(column))
				put_left(&line,
				         MAX(column->position, i ? line.cursor + GAP : indent),
				         text, colour);
			else if (text)
				put_right(&line, column->position, text, colour);
		}
		fputc('\n', p->out);
		if (!first && table->layout == LAYOUT_RULED)
			fputs("----------------------------------------    ----------------    "
			      "----------------\n",
			      p->out);
	}
}

/* A table with its cells escaped, and each column as wide as its contents. */
struct fitted_table {
	const struct table *table;
	const char **texts;
	size_t *widths; /* with the gap before the column; 0 for one that is left out */
	size_t room;
};

static struct fitted_table fit(const struct printer *p, const struct table *table)
{
	const struct fitted_table fitted = {table,
	                                    ARENA_NEW(p->arena, const char *, table->cell_count),
	                                    ARENA_NEW(p->arena, size_t, table->column_count),
	                                    p->terminal_width ?: WIDTH_OFF_TERMINAL};

	for (size_t i = 0; i < table->cell_count; i++) {
		const struct table_column *column = &table->columns[i % table->column_count];
		size_t *width = &fitted.widths[i % table->column_count];

		fitted.texts[i] = cell_text(p->arena, table, i) ?: "-";
		if (column->is_filled)
			*width = MAX(*width,
			             GAP + MAX(text_width(fitted.texts[i]), column->least_width));
	}
	return fitted;
}

static size_t width_of(const struct fitted_table *fitted, size_t first, size_t end)
{
	size_t width = 0;

	for (size_t i = first; i < end; i++)
		width += fitted->widths[i];
	return width;
}

static bool fits(const struct fitted_table *fitted)
{
	return width_of(fitted, 0, fitted->table->column_count) <= fitted->room;
}

/* Where the columns from `first` on have to wrap. */
static size_t wrap_point(const struct fitted_table *fitted, size_t first)
{
	const struct table *table = fitted->table;
	const size_t keys = width_of(fitted, 0, table->keys);
	size_t end = first;

	for (size_t used = 0; end < table->column_count; used += fitted->widths[end++])
		if (table->keys && used && fitted->widths[end] &&
		    keys + used + fitted->widths[end] > fitted->room)
			break;
	if (end < table->column_count && table->columns[end].follows_previous)
		return end > first + 1 ? end - 1 : end + 1;
	return end;
}

/* Prints the keys and the columns from `first` to `end`, of the row that starts at that cell. */
static void print_row(struct printer *p, const struct fitted_table *fitted, size_t row,
                      size_t first, size_t end)
{
	const struct table *table = fitted->table;
	struct text_line line = {p, 0};

	for (size_t i = 0, edge = 0; i < end; i++) {
		const char *text = fitted->texts[row + i];

		if (!fitted->widths[i] || (i >= table->keys && i < first))
			continue;
		if (row && !i && table->row_per_measure && !table->is_styled)
			text = arena_format(p->arena, "%s:", text);
		if (*text && is_aligned_left(&table->columns[i]))
			put_left(&line, edge + GAP, text, table->cells[row + i].colour);
		else if (*text)
			put_right(&line, edge + fitted->widths[i], text,
			          table->cells[row + i].colour);
		edge += fitted->widths[i];
	}
	fputc('\n', p->out);
}

static void print_fitted(struct printer *p, const struct fitted_table *fitted, bool with_headings)
{
	const struct table *table = fitted->table;

	for (size_t first = table->keys, end = 0; end < table->column_count; first = end) {
		if (end)
			fputc('\n', p->out);
		end = wrap_point(fitted, first);
		for (size_t row = with_headings ? 0 : table->column_count; row < table->cell_count;
		     row += table->column_count)
			print_row(p, fitted, row, first, end);
	}
	if (table->has_marks && !p->marks_explained) {
		fputs("  (" MARKS_EXPLAINED ")\n", p->out);
		p->marks_explained = true;
	}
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
	const size_t kept = width - text_width(dots), first = content == NAMES ? kept / 4 : kept;

	if (text_width(text) <= width)
		return text;
	for (size_t i = 0; i < first; i++)
		head += utf8_length(head);
	for (size_t i = first; i < kept; i += (*tail & 0xc0) != 0x80)
		tail--;
	return arena_format(p->arena, "%.*s%s%s", (int)(head - text), text, dots, tail);
}

/*
 * Narrows the widest column of text until the table fits. If that would leave too little of it, it
 * gets half the room. A column with no heading has statuses, which stay whole.
 */
static void shorten_to_fit(const struct printer *p, const struct fitted_table *fitted)
{
	const struct table *table = fitted->table;
	const size_t least = GAP + SHORTEST_NAME;
	size_t widest = 0;

	for (size_t i = 1; i < table->column_count; i++)
		if (is_aligned_left(&table->columns[i]) && table->cells[i].text &&
		    fitted->widths[i] > fitted->widths[widest])
			widest = i;

	const size_t others = width_of(fitted, 0, table->column_count) - fitted->widths[widest];

	fitted->widths[widest] = MIN(fitted->widths[widest],
	                             others + least <= fitted->room ? fitted->room - others
	                                                            : MAX(least, fitted->room / 2));
	if (!fitted->widths[widest])
		return;
	for (size_t i = widest; i < table->cell_count; i += table->column_count)
		fitted->texts[i] = shortened(p, fitted->texts[i], fitted->widths[widest] - GAP,
		                             table->columns[widest].content);
}

/* Of the forms of a table that is too wide, the first that wraps least is printed. */
static void print_styled(struct printer *p, struct table table)
{
	table.keys = MAX(table.keys, 1);
	struct fitted_table best = fit(p, &table);

	if (fits(&best)) {
		print_fitted(p, &best, true);
		return;
	}
	const struct table forms[] = {table_with_folded_headings(&table),
	                              table_without_dispensable(&table), table_transposed(&table)};

	shorten_to_fit(p, &best);
	for (size_t i = 0; i < LENGTH(forms); i++) {
		const struct fitted_table other = fit(p, &forms[i]);

		shorten_to_fit(p, &other);
		if (count_wraps(&other) < count_wraps(&best))
			best = other;
	}
	print_fitted(p, &best, true);
}

static void print_block(struct printer *p, const struct block *block)
{
	fputc('\n', p->out);
	if (block->table.layout != LAYOUT_FITTED && !block->table.is_styled) {
		print_fixed(p, &block->table);
		return;
	}
	if (block->title && block->table.layout == LAYOUT_FITTED)
		print_title(p, arena_format(p->arena, "%s:", escape_text(p->arena, block->title)));
	print_facts(p, block);
	if (block->kind == BLOCK_TABLE && block->table.is_styled) {
		print_styled(p, block->table);
	} else if (block->kind == BLOCK_TABLE) {
		const struct fitted_table fitted = fit(p, &block->table);

		print_fitted(p, &fitted, true);
	}
}

void text_print(struct printer *p, const struct document *document)
{
	p->marks_explained = false; /* -I may have explained them, but far above */
	if (!document->is_styled) {
		fputc('\n', p->out);
		print_title(p, "---------------------------   performance counters   "
		               "---------------------------");
	}
	for (size_t i = 0; i < document->block_count; i++)
		if (!block_is_empty(document->blocks[i]))
			print_block(p, document->blocks[i]);
}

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
	struct table table = {.arena = p->arena};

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
		const struct fitted_table headings = fit(p, &table);

		compact = !fits(&headings);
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
	const struct fitted_table fitted = fit(p, &table);
	const bool has_rows = interval->row->children.count;
	/* Only a terminal has an edge, and scrolls the headings out of sight. */
	const bool wraps = p->terminal_width && !fits(&fitted);
	const bool scrolled = p->terminal_width && p->intervals % LINES_PER_HEADING == 0;

	if (wraps)
		table.keys = has_rows ? 2 : 1;
	if (p->intervals && (wraps || has_rows))
		fputc('\n', p->out);
	print_fitted(p, &fitted, !p->intervals || scrolled || wraps || has_rows);
}
