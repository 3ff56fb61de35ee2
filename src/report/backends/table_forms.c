/* The narrower forms of a table that is too wide for a terminal. */
#include <string.h>

#include "report/backends/text.h"

enum { LONGEST_UNFOLDED = 7 };

struct table table_transposed(const struct table *table)
{
	struct table turned = {table->arena,
	                       table->result,
	                       table->style,
	                       .has_translator_marks = table->has_translator_marks,
	                       .keys = 1,
	                       .legend = table->legend,
	                       .has_marks = table->has_marks};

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
