/* The narrower forms of a table that is too wide for a terminal. */
#include <string.h>

#include "report/backends/text.h"

enum { LONGEST_UNFOLDED = 7 };

static const char *keys_of(const struct table *table, size_t row)
{
	struct strings keys = {0};

	for (size_t i = 0; i < table->keys; i++)
		if (table->columns[i].is_filled)
			strings_add(table->arena, &keys, table->rows[row].cells[i].text ?: "");
	return strings_join(table->arena, &keys, " ");
}

struct table table_transposed(const struct table *table)
{
	struct table turned = {table->arena,
	                       table->result,
	                       table->document,
	                       .keys = 1,
	                       .legend = table->legend,
	                       .has_marks = table->has_marks,
	                       .has_translator_marks = table->has_translator_marks};

	for (size_t i = table->keys; i < table->column_count; i++) {
		if (!table->columns[i].is_filled)
			continue;
		table_add_row(&turned);
		table_add(&turned, keys_of(table, 0), NAMES, table->rows->cells[i].text);
		for (size_t row = 1; row < table->row_count; row++) {
			const struct table_cell *cell = &table->rows[row].cells[i];

			table_add(&turned, keys_of(table, row), NUMBERS, cell->text)->colour =
				cell->colour;
		}
	}
	return turned.row_count ? turned : *table;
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
	const size_t count = table->column_count, size = sizeof(struct table_cell);
	struct table_cell *upper = arena_copy(table->arena, table->rows->cells, count, size);
	struct table_cell *lower = arena_copy(table->arena, table->rows->cells, count, size);
	struct table folded = *table;

	for (size_t i = 0; i < count; i++) {
		const char *heading = upper[i].text ?: "";
		const size_t at = fold_point(heading);

		if (*heading)
			upper[i].text = arena_strndup(table->arena, heading,
			                              at - (at && heading[at - 1] == ' '));
		lower[i].text = heading + at;
	}
	folded.rows = ARENA_NEW(table->arena, struct table_row, ++folded.row_count);
	memcpy(folded.rows + 1, table->rows, table->row_count * sizeof *table->rows);
	folded.rows[0] = (struct table_row){upper, count};
	folded.rows[1].cells = lower;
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
