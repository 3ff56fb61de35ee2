/* A table, and its form as text, where columns are as wide as their contents. */
#pragma once

#include "report/printer.h"

struct table_cell {
	const char *text;
	enum ink ink;
};

struct table_column {
	size_t width;
	bool is_text;   /* aligned left */
	bool is_filled; /* a column with nothing in it but "-" is left out */
};

/* Set the arena, give the columns, then add the cells row by row. */
struct table {
	struct arena *arena;
	const char *title;    /* may be NULL */
	size_t keys;          /* the leading columns that each block repeats; 0: never wrap */
	bool row_per_measure; /* as text, a name gets a colon: only the total's row begins bare */
	struct strings captions; /* lines under the title */
	struct table_column *columns;
	size_t column_count;
	struct table_cell *cells; /* the headings first */
	size_t cell_count;
	bool has_marks;
};

void table_text_column(struct table *table, const char *heading);
void table_number_column(struct table *table, const char *heading);
void table_add(struct table *table, const char *text);
void table_add_inked(struct table *table, const char *text, enum ink ink);
/* A number, marked if it is not exact. awk ignores what follows the digits. */
void table_add_value(struct table *table, const char *text, enum status status);
bool table_is_empty(const struct table *table);
/* If it does not, and has keys, it goes on in further blocks. */
bool table_fits(const struct printer *p, const struct table *table);

void table_print(struct printer *p, const struct table *table);
/* The same without the headings, to go on with a table that is printed as it grows. */
void table_print_body(struct printer *p, const struct table *table);
