/*
 * What the views of a profile share. functions.c has its flat tables, waiting.c the blocked time,
 * trees.c the call trees, and focus.c the report of --focus. flames.c writes it for the page's
 * script, and the other files for other viewers. Sampled and exact profiles share all this code.
 */
#pragma once

#include "report/document.h"
#include "result/profile.h"

/* A part with less of the total than this reads as 0.0%. */
#define LEAST_LISTED 0.0005

/* One count of one profile. */
struct view {
	struct document *document;
	const struct profile *profile;
	size_t count;     /* an event, or blocked_index() */
	double total;     /* what its shares are shares of */
	const char *side; /* of a comparison, for titles; else "" */
};

/* The first event that has samples, or else the blocked time. */
size_t leading_count(const struct result *result);
/* By that count. The view's profile is NULL if the run has none. */
struct view view_of_run(struct document *document);
/* The same for the side of a comparison that is not the run's own. */
struct view view_of_other_side(struct document *document);

/* What its stacks add up to. */
double view_sum(const struct view *view);

/* "task-clock" or "blocked" */
const char *count_name(const struct result *result, size_t count);
const char *count_unit(const struct result *result, size_t count);
bool count_is_profiled(const struct result *result, size_t count);

/* Begins a table whose title says what it is ordered by, and whose profile it shows. */
struct block *begin_view(const struct view *view, const char *subject);
/* How many rows a table gets, from the limits for each level of detail. */
size_t row_limit(const struct view *view, const size_t limits[DETAILS]);
const char *format_share(struct arena *arena, double part, double whole);

/* Of the times of running, waiting and blocking. */
enum status waiting_status(const struct result *result);
/* Adds two cells for a part of the count: its value and its share. */
void table_add_part(const struct view *view, struct table *table, double value);

/* Some of the result's columns, or of a list's values. */
struct indexes {
	size_t *items, count;
};

/* The events and metrics that have values by function, in the order of a table's columns. */
struct indexes shown_measures(const struct view *view);
/* Adds a cell for each. A NULL row has no values. */
void table_add_measures(const struct view *view, struct table *table, struct indexes shown,
                        const struct row *row);

/* The indexes of the values that are above 0, the greatest first. */
struct indexes rank_values(struct arena *arena, const double *values, size_t count);
/* The visits of a call tree, with the callees of each function in the order of their names. */
struct stack_visit *walk_by_name(struct arena *arena, const struct profile *profile,
                                 const struct stack_tree *calls);

/* The heaviest paths of a tree of functions. With `callers`, a node's children call it. */
struct table *add_tree(const struct view *view, const char *subject, const struct stack_tree *tree,
                       bool callers);
struct table *add_call_tree(const struct view *view);
/* The functions with the most of the count, from the stacks alone. */
struct table *add_own_counts(const struct view *view, const char *subject);
/* Adds the function and its module as the first cells of a row. */
void add_function_row(struct table *table, const char *name, const char *module);
void add_waiting(const struct view *view);
void add_focus(const struct view *view);
