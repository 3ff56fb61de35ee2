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

struct table_row {
	struct table_cell *cells;
	size_t count;
};

/* The plain report has rabbit's fixed positions, with headings above a rule or with none. */
enum layout { LAYOUT_FITTED, LAYOUT_RULED, LAYOUT_FIXED };

/*
 * A table is built row by row, and each cell is given with its heading. The first row makes the
 * columns, and every later row must have the same ones.
 */
struct table {
	struct arena *arena;
	const struct result *result;
	const struct document *document;
	enum layout layout;
	size_t keys;          /* the leading columns that are repeated if it wraps; 0: never wrap */
	bool row_per_measure; /* as text its names get a colon, so that only a total begins bare */
	bool has_marks, has_translator_marks;
	const char *legend; /* of marks of its own; may be NULL */

	struct table_column *columns;
	size_t column_count;
	struct table_row *rows; /* the first has the headings */
	size_t row_count;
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
	struct timeline phases; /* whose boundaries are drawn */
	struct plot_bar *bars;
	size_t bar_count;
	struct plot_curve *curves;
	size_t curve_count;
	struct plot_span *spans;
	size_t span_count, line_count;
};

enum block_kind { BLOCK_FACTS, BLOCK_MESSAGES, BLOCK_TABLE, BLOCK_PLOTS, BLOCK_FLAME_GRAPHS };

/* A block is not printed if it lacks the facts, rows or plots that its kind stands for. */
struct block {
	enum block_kind kind;
	const char *title; /* may be NULL */
	bool indented;
	struct fact *facts; /* a table's or a plot's are its captions */
	size_t fact_count;
	struct table table;
	struct plot *plots;
	size_t plot_count;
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
void fact_format(struct block *block, const char *label, const char *format, ...) PRINTF_LIKE(3);
void message_add(struct block *block, const char *label, const char *text, enum colour colour);
bool block_is_empty(const struct block *block);

/* Adds a block that is a table with no captions. */
struct table *table_begin(struct document *document, const char *title);
void table_add_row(struct table *table);
/* Adds the next cell of the last row. */
struct table_cell *table_add(struct table *table, const char *heading, enum content content,
                             const char *text);
/* The cell that was added last, and its column. */
struct table_cell *table_last(const struct table *table);
struct table_column *table_last_column(const struct table *table);

/* What the table calls a column of the result, perhaps in a region. */
const char *table_name_of(const struct table *table, const struct column *column,
                          const char *region);

/* A value in that unit. Scripts get the digits instead. */
void table_add_quantity(struct table *table, const char *heading, long double value,
                        const char *unit, const char *digits, enum status status);
/* A value of that column, for a row that gives its status in words. */
void table_add_unmarked(struct table *table, const char *heading, const struct column *column,
                        long double value);
void table_add_value(struct table *table, const char *heading, const struct column *column,
                     long double value, enum status status);
/* Marks the last cell if that column's values are not the program's own, under --instrument. */
void table_mark_translator(struct table *table, const struct column *column);
void table_add_seconds(struct table *table, const char *heading, double seconds, int decimals);
/* These four take their heading from the column. */
void table_add_measure(struct table *table, const struct column *column, long double value,
                       enum status status);
void table_add_resource(struct table *table, const struct column *column, const struct cell *cell);
void table_add_rate(struct table *table, const struct column *column, double per_second,
                    enum status status);
void table_add_mean(struct table *table, const struct column *column, const struct cell *cell);
/* A change and its 95% interval, as fractions. */
void table_add_change(struct table *table, double change, double low, double high,
                      enum colour colour);
void table_add_sparkline(struct table *table, const struct timeline *timeline, size_t column);
/* The minimum, maximum, mean and standard deviation. */
void table_add_statistics(struct table *table, const struct stats *stats, const char *unit);
/* A few figures as one line. */
const char *join_figures(const struct document *document, const struct strings *figures);

/* Adds a row of a comparison. */
struct change;
void add_change(struct table *table, const struct change *change);

/* Ticks are 1, 2 or 5 times a power of ten, and divide the range into at most that many parts. */
struct axis axis_over(double low, double high, double parts);
struct axis to_whole_ticks(struct axis axis);
/* One column of the timeline, merged into no more than that many steps. Returns how many. */
size_t timeline_steps(struct arena *arena, const struct timeline *timeline, size_t column,
                      size_t most_steps, struct plot_step **steps);

/* A row of totals has a name, a value, an event's rate or a metric's unit, and a status. */
struct total_headings {
	const char *name, *value, *third;
	enum content third_content;
};

enum { STATUS_START = 82 };

void add_total(struct table *table, struct total_headings headings, size_t index,
               const char *third);
/* The metrics that are in no top-down tree. `left_out` may be NULL. */
void add_metric_totals(struct document *document, enum content units,
                       const struct column *left_out);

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
/* The index of the event or metric at that place in a table. */
size_t measure_at(const struct document *document, size_t place);
/* The same among all columns, for tables that begin with the resources. */
size_t column_at(const struct result *result, size_t place);

const char *usage_title(const struct result *result);
/* False where only regions were counted. */
bool has_totals(const struct result *result);
