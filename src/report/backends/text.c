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
		const struct fitted_table fitted = table_fit(p, &block->table);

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
