/* The back end for Markdown, in GitHub's dialect, which has tables and folded parts. */
#include <ctype.h>
#include <string.h>

#include "report/style.h"

/* Tables stop here, since a comment on a pull request holds about 65,000 characters. */
enum { MOST_ROWS = 100 };

/* Finds "@name" and "#12". Sites make links of them even if escaped, but not if they are split. */
static bool starts_reference(const char *text, const char *at)
{
	if (*at == '#')
		return isdigit((unsigned char)at[1]);
	return *at == '@' && (at == text || !isalnum((unsigned char)at[-1]) || strchr(at, '.'));
}

/* '_' within a word is no emphasis. Only "www." and a ':' inside a word can begin a link. */
static bool needs_backslash(const char *text, const char *at)
{
	if (*at == '_')
		return at == text || !isalnum((unsigned char)at[-1]) ||
		       !isalnum((unsigned char)at[1]);
	if (*at == '.')
		return at - text >= 3 && !strncasecmp(at - 3, "www", 3);
	return *at == ':' ? at[1] && at[1] != ' ' : strchr("\\`*[]|~#$", *at) != NULL;
}

/* Escapes and writes a text. It must not begin a line, where more characters have a meaning. */
static void put_text(struct printer *p, const char *raw)
{
	const char *text =
		escape_with(p->arena, raw ?: "", "&<", (const char *[]){"&amp;", "&lt;"});

	for (const char *at = text; *at; at++) {
		if (needs_backslash(text, at))
			fputc('\\', p->out);
		fputc(*at, p->out);
		if (starts_reference(text, at))
			fputs("<!---->", p->out);
	}
}

static void print_fact(struct printer *p, const struct fact *fact)
{
	fputs("- ", p->out);
	if (fact->label) {
		fputs("**", p->out);
		put_text(p, fact->label);
		fputs(":** ", p->out);
	} else if (!isalpha((unsigned char)*fact->text)) {
		fputs("&#32;", p->out); /* or it could begin a list or a quotation */
	}
	put_text(p, fact->text);
	fputc('\n', p->out);
}

static void print_row(struct printer *p, const struct table *table, size_t row)
{
	for (size_t i = 0; i < table->column_count; i++) {
		const struct table_cell *cell = &table->rows[row].cells[i];
		const bool stands_out = cell->colour == COLOUR_RED || cell->colour == COLOUR_GREEN;
		const char *mark = stands_out && cell->text && *cell->text ? "**" : "";

		if (!table->columns[i].is_filled)
			continue;
		fprintf(p->out, "| %s", mark);
		for (unsigned level = 0; level < cell->depth; level++)
			fputs("&emsp;", p->out);
		put_text(p, table->columns[i].content == FUNCTIONS
		                    ? shorten_function(p->arena, cell->text, LONGEST_FUNCTION)
		                    : cell->text);
		fprintf(p->out, "%s ", mark);
	}
	fputs("|\n", p->out);
}

static void print_table(struct printer *p, const struct table *table)
{
	const size_t rows = table->row_count - 1;

	print_row(p, table, 0);
	for (const struct table_column *column = table->columns;
	     column < table->columns + table->column_count; column++)
		if (column->is_filled)
			fputs(column->content == NUMBERS ? "|---:" : "|:---", p->out);
	fputs("|\n", p->out);
	for (size_t row = 1; row <= MIN(rows, MOST_ROWS); row++)
		print_row(p, table, row);
	fputc('\n', p->out);
	if (rows > MOST_ROWS)
		fprintf(p->out, "Only the first %d of %zu rows are shown.\n\n", MOST_ROWS, rows);
	if (*table_marks_explained(table))
		fprintf(p->out, "(%s)\n\n", table_marks_explained(table));
}

static void print_block(struct printer *p, const struct block *block)
{
	if (block->title) {
		fputs("#### ", p->out);
		put_text(p, block->title);
		fputs("\n\n", p->out);
	}
	for (size_t i = 0; i < block->fact_count; i++)
		print_fact(p, &block->facts[i]);
	if (block->fact_count)
		fputc('\n', p->out);
	if (block->kind == BLOCK_TABLE)
		print_table(p, &block->table);
}

static void print_blocks(struct printer *p, const struct document *document)
{
	for (size_t i = 0; i < document->block_count; i++)
		if (!block_is_empty(document->blocks[i]))
			print_block(p, document->blocks[i]);
}

void markdown_print(struct printer *p, section *const *summary, section *const *details)
{
	const struct document *open =
		document_make(p, (struct style){.detail = DETAIL_MAIN}, summary);

	fputs("### pcount: ", p->out);
	put_text(p, document_title(open));
	fputs("\n\n", p->out);
	print_blocks(p, open);
	fputs("<details><summary>Details</summary>\n\n", p->out);
	print_blocks(p, document_make(p, (struct style){.detail = DETAIL_FULL}, details));
	fputs("</details>\n\n", p->out);
}
