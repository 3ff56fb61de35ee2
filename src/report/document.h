/*
 * A report as a list of blocks: facts, messages, tables and plots. A section says what the blocks
 * hold, and how much each part matters. The back end's style (style.h) decides how numbers are
 * written and how much is shown. The text is not escaped yet, since each back end has its own
 * rules.
 */
#pragma once

#include "report/format.h"
#include "report/report.h"

enum colour { COLOUR_PLAIN, COLOUR_BOLD, COLOUR_RED, COLOUR_GREEN, COLOUR_WARNING };

/* How much room a back end must have to show a part. */
enum detail {
	DETAIL_MAIN,  /* a terminal, which is read at a glance */
	DETAIL_FULL,  /* the plain report and Markdown, which leave nothing out */
	DETAIL_EXTRA, /* the page, which also has plots and longer lists */
	DETAILS
};

struct style;

struct fact {
	const char *label; /* may be NULL */
	const char *text;
	enum colour colour; /* of a message */
};

/*
 * What a column of a table holds. In the plain report a name has no spaces, so that awk sees one
 * field. If they have to be shortened, a function keeps its own name, and a path its end.
 */
enum content { NUMBERS, NAMES, FUNCTIONS, PHRASES, PATHS, UNITS, BARS };

struct table_column {
	enum content content; /* numbers and units are aligned right */
	enum detail detail;
	size_t least_width;
	size_t position;       /* in a fixed layout, where its cells start or end */
	bool follows_previous; /* a table does not wrap just before it */
	bool is_dispensable;   /* a terminal leaves it out rather than wrap */
	bool is_filled;        /* a column with nothing in it but "-" is left out */
};

struct table_cell {
	const char *text;    /* may be NULL in a fixed layout */
	const char *in_full; /* all that the text rounds or shortens; may be NULL */
	enum colour colour;
	unsigned depth;               /* of a name in a tree, which is indented by it */
	double bar_start, bar_length; /* as shares of the column's width */
};

/* In the plain report, scripts rely on rabbit's fixed positions. Other tables fit their contents.
 */
enum layout { LAYOUT_FITTED, LAYOUT_FIXED, LAYOUT_RULED };

/* Give the columns first, and then the cells row by row. */
struct table {
	struct arena *arena;
	const struct result *result;
	const struct style *style;
	enum layout layout;
	size_t keys;          /* the leading columns that are repeated if it wraps; 0: never wrap */
	bool row_per_measure; /* as text its names get a colon, so that only a total begins bare */
	bool has_marks, has_translator_marks;
	const char *legend; /* of marks of its own; may be NULL */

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
	double value, own; /* with and without all that it calls */
};

/* A function's own count on the two sides of a comparison. */
struct flame_change {
	uint32_t function;
	double before, after;
};

struct flame_graph {
	const char *part; /* a side of a comparison, or a thread */
	const char *title, *unit;
	double total;
	struct flame_frame *frames; /* each just before those that it calls */
	size_t frame_count;
	struct flame_frame *totals; /* of each function in all stacks; they have no depth */
	size_t total_count;
	bool is_compared;
	struct flame_change *changes;
	size_t change_count;
};

struct flame_function {
	const char *name, *module;
	bool is_inlined;
};

struct flame_graphs {
	struct flame_function *functions; /* which all the graphs share */
	size_t function_count;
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
	const struct style *style;
	const char *focus; /* --focus */
	struct block **blocks;
	size_t block_count;
};

/* A section adds its blocks, or none if it has nothing to say. */
typedef void section(struct document *document);

section add_heading, add_plain_heading, add_notes;                       /* summary.c */
section add_plain_totals, add_legends, add_plain_usage;                  /* plain.c */
section add_key_figures, add_totals, add_usage;                          /* totals.c */
section add_topdown;                                                     /* topdown.c */
section add_breakdown, add_regions, add_spreads;                         /* rows.c */
section add_process_spans;                                               /* processes.c */
section add_profile;                                                     /* profile/functions.c */
section add_flame_graphs;                                                /* profile/flames.c */
section add_rabbit_statistics, add_interval_statistics, add_percentiles; /* statistics.c */
section add_phases;                                                      /* phase_table.c */
section add_timelines, add_histograms;                                   /* plots.c */
section add_comparisons, add_gates;                                      /* comparisons.c */
section add_sweep, add_sweep_plots;                                      /* sweeps.c */
section add_verdicts, add_main_changes, add_main_figures;                /* verdicts.c */

bool document_shows(const struct document *document, enum detail detail);
/* The command, or what was counted instead. */
const char *document_title(const struct document *document);

struct block *block_add(struct document *document, enum block_kind kind, const char *title);
/* Does nothing if the text is NULL or empty. */
void fact_add(struct block *block, const char *label, const char *text);
void message_add(struct block *block, const char *label, const char *text, enum colour colour);
bool block_is_empty(const struct block *block);

struct table_column *table_add_column(struct table *table, const char *heading,
                                      enum content content);
void table_add(struct table *table, const char *text);
void table_add_coloured(struct table *table, const char *text, enum colour colour);
void table_add_bar(struct table *table, double start, double length, enum colour colour);
/* The cell that was added last. */
struct table_cell *table_last(const struct table *table);

/* What the table calls a column of the result, perhaps in a region. */
const char *table_name_of(const struct table *table, const struct column *column,
                          const char *region);

/* A value in that unit. Scripts get the digits instead. */
void table_add_quantity(struct table *table, long double value, const char *unit,
                        const char *digits, enum status status);
void table_add_value(struct table *table, const struct column *column, long double value,
                     enum status status);
/* For a row that gives its status in words. */
void table_add_unmarked(struct table *table, const struct column *column, long double value);
/* Marks the last cell if that column's values are not the program's own, under --instrument. */
void table_mark_translator(struct table *table, const struct column *column);
void table_add_resource(struct table *table, const struct column *column, const struct cell *cell);
/* A change, and an interval of changes, as fractions. */
void table_add_change(struct table *table, double fraction, enum colour colour);
void table_add_range(struct table *table, double low, double high);
void table_add_sparkline(struct table *table, const struct timeline *timeline, size_t column);
/* Each of these kinds of cell has its own kind of heading. */
void table_add_seconds_column(struct table *table, const char *heading);
void table_add_seconds(struct table *table, double seconds, int decimals);
void table_add_rate_column(struct table *table, const struct column *column);
void table_add_rate(struct table *table, const struct column *column, double per_second,
                    enum status status);
void table_add_mean_column(struct table *table, const struct column *column);
void table_add_mean(struct table *table, const struct column *column, const struct cell *cell);
/* A few figures as one line. */
const char *join_figures(const struct document *document, const struct strings *figures);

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

/* Names the events that count a whole socket. */
void add_socket_fact(const struct document *document, struct block *block);

/* Makes the x axis a time from 0 to end_s, in a fitting unit. */
void plot_set_time_axis(struct plot *plot, double end_s);
/* A table of when these processes ran, and with what arguments. It repeats that column. */
void add_process_commands(struct document *document, struct rows shown, size_t column);

/* Why --focus has nothing to show; NULL if it has. */
const char *focus_failure(struct arena *arena, const struct result *result, const char *wanted);
/* NULL if the command exited with 0. */
const char *describe_exit(struct arena *arena, const struct result *result);
/* Whether tables show that event or metric. Those that say nothing are a detail. */
bool is_worth_showing(const struct document *document, size_t index);
/* The index of the event or metric at that place in a table.  */
size_t measure_at(const struct document *document, size_t place);
/* The same among all columns, for tables that begin with the resources. */
size_t column_at(const struct result *result, size_t place);

const char *usage_title(const struct result *result);
/* False where only regions were counted. */
bool has_totals(const struct result *result);
