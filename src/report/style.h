/*
 * How a back end wants a document written. Sections cannot see this: they say what a cell holds and
 * how much it matters, and cells.c and document.c do the rest.
 */
#pragma once

#include "report/document.h"

/* Text and Markdown shorten a function's name to this. */
enum { LONGEST_FUNCTION = 44 };

struct style {
	enum detail detail; /* the finest that is shown */
	/*
	 * For scripts, numbers are bare and have all their digits, and the headings have the units.
	 * For people, each number has a fitting unit, and metrics come before their events.
	 */
	bool is_for_scripts;
	bool keeps_digits; /* a cell that was rounded for people also has its text for scripts */
	bool unicode;
};

/* The list of sections ends with NULL. */
struct document *document_make(const struct printer *p, struct style style,
                               section *const *sections);
void document_add(struct document *document, section *const *sections);

/* The back ends. Each makes its own document, from the sections that it is given. */
void text_print_sections(struct printer *p, section *const *plain, section *const *styled);
void html_print(struct printer *p, section *const *sections);
void markdown_print(struct printer *p, section *const *summary, section *const *details);

/* For the content of an HTML element, or a double-quoted attribute. The text may be NULL. */
const char *escape_html(struct arena *arena, const char *text);
/* Writes the data that flames.js draws. */
void print_flame_graphs(struct printer *p, struct document *document);

/* The legend of the marks in its cells; "" if there are none. */
const char *table_marks_explained(const struct table *table);

/* A missing number is a dash. */
static inline bool has_content(const char *text)
{
	return text && *text && (*text != '-' || text[1]);
}
