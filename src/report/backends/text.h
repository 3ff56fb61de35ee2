/* What the files of the text back end share. */
#pragma once

#include "report/style.h"

enum { GAP = 2 };

/* The line that is being written, and its width so far. */
struct text_line {
	struct printer *p;
	size_t cursor;
};

/* In characters, of valid UTF-8. */
size_t text_width(const char *text);
/* Starts the text at that column, or later if the line is too full to leave a space. */
void put_left(struct text_line *line, size_t start, const char *text, enum colour colour);
void put_right(struct text_line *line, size_t end, const char *text, enum colour colour);

/* A table with its cells escaped, and each column as wide as its contents. */
struct fitted_table {
	const struct table *table;
	const char ***texts; /* by row and column */
	size_t *widths;      /* with the gap before the column; 0 for one that is left out */
	size_t room;
};

/* The width that a table may have. */
size_t table_room(const struct printer *p);
struct fitted_table table_fit(const struct printer *p, const struct table *table);
bool table_fits(const struct fitted_table *fitted);
void print_fitted(struct printer *p, const struct fitted_table *fitted, bool with_headings);
void print_fixed(struct printer *p, const struct table *table);
void print_styled(struct printer *p, struct table table);

/* The same table with its rows as columns. The keys of a row become its heading. */
struct table table_transposed(const struct table *table);
/* The same table with its headings on two lines, which makes it narrower. */
struct table table_with_folded_headings(const struct table *table);
struct table table_without_dispensable(const struct table *table);
