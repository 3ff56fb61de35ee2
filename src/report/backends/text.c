/* The back end for plain text and terminals. */
#include "report/backends/text.h"

#include <string.h>

size_t text_width(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

void put_left(struct text_line *line, size_t start, const char *text, enum colour colour)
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

void put_right(struct text_line *line, size_t end, const char *text, enum colour colour)
{
	const size_t width = text_width(text);

	put_left(line, end > width ? end - width : 0, text, colour);
}

static void print_title(struct printer *p, const char *title)
{
	put_left(&(struct text_line){p, 0}, 0,
	         arena_format(p->arena, "%s:", escape_text(p->arena, title)), COLOUR_BOLD);
	fputc('\n', p->out);
}

/* Keeps what follows the last colon together if it fits, since it may be a command to copy. */
static struct strings split_for_wrapping(struct arena *arena, const char *text, size_t room)
{
	const char *rest = NULL;

	for (const char *colon = text; (colon = strstr(colon, ": ")); colon += 2)
		rest = colon + 2;
	if (!rest || text_width(rest) > room)
		return strings_split(arena, text, ' ');

	struct strings words =
		strings_split(arena, arena_strndup(arena, text, (size_t)(rest - 1 - text)), ' ');

	strings_add(arena, &words, rest);
	return words;
}

/* Breaks the text at spaces, so that a terminal does not break it within a word. */
static void put_wrapped(struct text_line *line, size_t start, const char *text, enum colour colour)
{
	const size_t room = line->p->terminal_width;

	if (line->cursor + 1 + text_width(text) <= room || !room || !line->p->is_terminal) {
		put_left(line, start, text, colour);
		return;
	}
	const struct strings words =
		split_for_wrapping(line->p->arena, text, room - MIN(room, start + GAP));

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

	for (size_t i = 0; i < block->fact_count; i++) {
		const struct fact *fact = &block->facts[i];
		struct text_line line = {p, 0};

		if (fact->label)
			put_left(&line, start, arena_format(p->arena, "%s:", fact->label),
			         fact->colour);
		put_wrapped(&line, start, escape_text(p->arena, fact->text),
		            fact->label ? COLOUR_PLAIN : fact->colour);
		fputc('\n', p->out);
	}
}

static void print_block(struct printer *p, const struct block *block)
{
	const bool is_fitted = block->table.layout == LAYOUT_FITTED;

	fputc('\n', p->out);
	if (block->title && is_fitted)
		print_title(p, block->title);
	print_facts(p, block);
	if (block->kind != BLOCK_TABLE)
		return;
	if (p->is_terminal) {
		print_styled(p, block->table);
	} else if (is_fitted) {
		const struct fitted_table fitted = table_fit(p, &block->table);

		print_fitted(p, &fitted, true);
	} else {
		print_fixed(p, &block->table);
	}
}

void text_print_sections(struct printer *p, section *const *plain, section *const *styled)
{
	const struct style style = {p->is_terminal ? DETAIL_MAIN : DETAIL_FULL,
	                            .is_for_scripts = !p->is_terminal, .unicode = p->unicode};
	const struct document *document = document_make(p, style, p->is_terminal ? styled : plain);

	/* The marks are explained again, since the intervals of -I may be far above. */
	p->marks_explained = p->translator_explained = false;
	if (!p->is_terminal)
		fputs("\n---------------------------   performance counters   "
		      "---------------------------\n",
		      p->out);
	for (size_t i = 0; i < document->block_count; i++)
		if (!block_is_empty(document->blocks[i]))
			print_block(p, document->blocks[i]);
}

void text_regions_report(struct printer *p)
{
	static section *const plain[] = {add_plain_heading, add_plain_totals, add_legends,
	                                 add_regions,       add_notes,        NULL};
	static section *const styled[] = {add_key_figures, add_heading, add_totals,
	                                  add_regions,     add_notes,   NULL};

	text_print_sections(p, plain, styled);
}
