/*
 * A report for people, as a list of blocks: facts, messages, tables and plots. Its text is not
 * escaped yet, since each back end has its own rules for that.
 */
#pragma once

#include "report/format.h"
#include "report/report.h"

enum colour { COLOUR_PLAIN, COLOUR_BOLD, COLOUR_RED, COLOUR_GREEN, COLOUR_WARNING };

struct fact {
	const char *label; /* may be NULL */
	const char *text;
	enum colour colour; /* of a message */
};

/* What a column of a table holds. As text, a name has no spaces, so that awk sees one field. */
enum content { NUMBERS, NAMES, PHRASES, UNITS, BARS /* only in the page */ };

struct table_column {
	enum content content; /* numbers and units are aligned right */
	size_t least_width;
	size_t position;       /* in a fixed layout, where its cells start or end */
	bool follows_previous; /* a table does not wrap just before it */
	bool is_dispensable;   /* a styled table leaves it out rather than wrap */
	bool is_filled;        /* a column with nothing in it but "-" is left out */
};

struct table_cell {
	const char *text; /* may be NULL in a fixed layout */
	enum colour colour;
	unsigned depth;               /* of a name in a tree, which is indented by it */
	double bar_start, bar_length; /* as shares of the column's width */
};

/* Text only: scripts rely on rabbit's fixed positions, and other tables fit their contents. */
enum layout { LAYOUT_FITTED, LAYOUT_FIXED, LAYOUT_RULED };

/* Give the columns first, and then the cells row by row. */
struct table {
	struct arena *arena;
	enum layout layout;
	size_t keys;          /* the leading columns that are repeated if it wraps; 0: never wrap */
	bool row_per_measure; /* as text its names get a colon, so that only a total begins bare */
	bool has_marks;
	bool is_styled; /* its numbers have their units, and its layout is always fitted */
	struct table_column *columns;
	size_t column_count;
	struct table_cell *cells; /* the headings come first */
	size_t cell_count;
};

struct axis {
	double low, high, tick;
	struct strings labels; /* if there are any, they name the values 0, 1, 2 and so on */
};

/* A stretch of a timeline. */
struct plot_step {
	double start_s, end_s;
	struct timeline_cell cell;
};

struct plot_bar {
	double low, high, height;
	const char *label;
};

/* Something that lasted for a while, drawn on one of a plot's lines. */
struct plot_span {
	double start_s, end_s;
	size_t line;
	const char *family; /* spans of one family have one colour */
	const char *label, *detail;
};

struct plot_dot {
	double x, y, reach; /* its bar goes that far up and down */
	const char *label;
};

struct plot_curve {
	const char *label; /* may be empty */
	struct plot_dot *dots;
	size_t dot_count;
};

/* It has steps, bars, curves or spans. */
struct plot {
	const char *title, *y_unit, *x_label;
	struct axis x, y;
	double seconds_per_x;
	struct plot_step *steps;
	size_t step_count;
	const struct timeline *phases; /* whose boundaries are drawn; may be NULL */
	struct plot_bar *bars;
	size_t bar_count;
	struct plot_curve *curves;
	size_t curve_count;
	struct plot_span *spans;
	size_t span_count, line_count;
};

/* A function at one place in the stacks. The outermost callers have depth 1. */
struct flame_frame {
	uint32_t depth, function;
	double value; /* with all that it calls */
};

/* A function's own count on the two sides of a comparison. */
struct flame_change {
	uint32_t function;
	double before, after;
};

struct flame_graph {
	const char *title, *unit;
	double total;
	struct flame_frame *frames; /* each just before those that it calls */
	size_t frame_count;
	bool is_compared;
	struct flame_change *changes;
	size_t change_count;
};

struct flame_graphs {
	struct strings names, modules; /* of the functions, which all the graphs share */
	struct flame_graph *graphs;
	size_t graph_count;
};

enum block_kind { BLOCK_FACTS, BLOCK_MESSAGES, BLOCK_TABLE, BLOCK_PLOTS, BLOCK_FLAME_GRAPHS };

/* A block with no facts, no table rows and no plots is not printed. */
struct block {
	enum block_kind kind;
	const char *title; /* may be NULL */
	bool indented;
	struct fact *facts; /* a table's or a plot's are its captions */
	size_t fact_count;
	struct table table;
	struct plot *plots;
	size_t plot_count;
	struct flame_graphs flames;
};

struct document {
	struct arena *arena;
	const struct result *result;
	bool is_page; /* it has room for more than the text has */
	bool unicode;
	struct block **blocks;
	size_t block_count;
	bool is_styled;      /* it is read at a glance, and not by scripts */
	size_t first_detail; /* Markdown folds the blocks from here on */
};

/* A section adds its blocks, or none if it has nothing to say. */
typedef void section(struct document *document);

section add_heading, add_totals, add_legends, add_usage, add_notes; /* summary.c */
section add_key_figures, add_styled_totals, add_styled_usage;       /* styled.c */
section add_topdown;                                                /* topdown.c */
section add_breakdown, add_regions, add_spreads;                    /* rows.c */
section add_process_spans;                                          /* processes.c */
section add_functions, add_waiting;                                 /* functions.c */
section add_flame_graphs;                                           /* stacks.c */
section add_rabbit_statistics, add_interval_statistics;             /* statistics.c */
section add_phases;                                                 /* phase_table.c */
section add_timelines, add_histograms;                              /* plots.c */
section add_comparisons, add_gates;                                 /* comparisons.c */
section add_sweep, add_sweep_plots;                                 /* sweeps.c */
section add_verdicts, add_main_changes, add_main_figures;           /* verdicts.c */

/* The list of sections ends with NULL. */
struct document document_build(const struct printer *p, bool is_page, section *const *sections);
/* The command, or what was counted instead. */
const char *document_title(const struct document *document);

/* The back ends. */
void text_print(struct printer *p, const struct document *document);
void html_print(struct printer *p, const struct document *document);
void markdown_print(struct printer *p, const struct document *document);

struct block *block_add(struct document *document, enum block_kind kind, const char *title);
/* Does nothing if the text is NULL or empty. */
void fact_add(struct block *block, const char *label, const char *text);
void message_add(struct block *block, const char *label, const char *text, enum colour colour);
bool block_is_empty(const struct block *block);

struct table_column *table_add_column(struct table *table, const char *heading,
                                      enum content content);
/* Its heading gets "_s", unless each cell has its unit. */
void table_add_seconds_column(struct table *table, const char *heading);
/* What the table calls a column of the result, perhaps in a region. */
const char *table_name_of(const struct table *table, const struct column *column,
                          const char *region);
void table_add(struct table *table, const char *text);
void table_add_coloured(struct table *table, const char *text, enum colour colour);
void table_add_bar(struct table *table, double start, double length, enum colour colour);
/* A number, marked if it is not exact. awk ignores what follows the digits. */
void table_add_marked(struct table *table, const char *text, enum status status);
/* A time in seconds, in a column that table_add_seconds_column() has headed. */
void table_add_seconds(struct table *table, double seconds, int decimals);
void table_add_value(struct table *table, const struct column *column, long double value,
                     enum status status);
/* The same table with its rows as columns. The keys of a row become its heading. */
struct table table_transposed(const struct table *table);
/* The same table with its headings on two lines, which makes it narrower. */
struct table table_with_folded_headings(const struct table *table);
struct table table_without_dispensable(const struct table *table);
#define MARKS_EXPLAINED "~ marks an estimate, and ? an incomplete count"
/* The columns minimum, maximum, mean and std.dev., and their cells. */
void table_statistic_columns(struct table *table);
void table_add_statistics(struct table *table, const struct stats *stats, const char *unit);
/* The columns of a comparison, and a row of their cells. */
struct change;
void table_change_columns(struct table *table);
void add_change(struct table *table, const struct result *result, const struct change *change);

/* Ticks are 1, 2 or 5 times a power of ten, and divide the range into at most that many parts. */
struct axis axis_over(double low, double high, double parts);
struct axis to_whole_ticks(struct axis axis);
/* One column of the timeline, merged into no more than that many steps. Returns how many. */
size_t timeline_steps(struct arena *arena, const struct timeline *timeline, size_t column,
                      size_t most_steps, struct plot_step **steps);

/* A table of totals has a name, a value, an event's rate or a metric's unit, and a status. */
enum { TOTAL_FIELDS = 4, STATUS_START = 82 };
struct table *begin_totals(struct document *document, const char *title,
                           const char *const headings[3], enum content third);
void add_total(const struct document *document, struct table *table, size_t index,
               const char *third);

/* Makes the x axis a time from 0 to end_s, in a fitting unit. */
void plot_set_time_axis(struct plot *plot, double end_s);
/* A table of when these processes ran, and with what arguments. It repeats that column. */
void add_process_commands(struct document *document, struct rows shown, size_t column);

/* NULL if the command exited with 0. */
const char *describe_exit(struct arena *arena, const struct result *result);
/* Whether tables show that event or metric. A terminal leaves out those that say nothing. */
bool is_worth_showing(const struct document *document, size_t index);
/* The index of the event or metric at that place in a table. A terminal has metrics first. */
size_t measure_at(const struct document *document, size_t place);
/* The same among all columns, for tables that begin with the resources. */
size_t column_at(const struct result *result, size_t place);
/* False where only regions were counted. */
bool has_totals(const struct result *result);
