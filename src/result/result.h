/*
 * The table that every mode ends in, and that every format is printed from.
 *
 * Its columns are the events, then the metrics, then the resources such as time and memory. Its
 * rows form a tree: the total is the root, and CPUs, tasks, regions and so on lie below it. Every
 * row has one cell for each column. Collectors put counts into cells, together with what they know
 * to be wrong with them. result_finish() then turns that into statuses, bounds, metrics and notes.
 * saved.h writes the table as JSON and reads it back. A missing number is NAN.
 */
#pragma once

#include <math.h>

#include "base/dimension.h"
#include "counter/plan.h"
#include "machine/host.h"
#include "result/notes.h"
#include "result/stats.h"
#include "translate/events.h"

enum row_kind {
	ROW_CPU,
	ROW_CORE,
	ROW_CLUSTER,
	ROW_CACHE,
	ROW_DIE,
	ROW_SOCKET,
	ROW_NODE,
	ROW_CORE_TYPE,
	ROW_CGROUP,
	ROW_THREAD,
	ROW_PROCESS,
	ROW_RANK,
	ROW_REGION,
	ROW_REGION_THREAD,
	ROW_FUNCTION,
	ROW_INLINED,
	ROW_POINT,
	ROW_TOTAL,
	ROW_KINDS
};

/* Sets of kinds, one bit for each. */
enum {
	ROWS_OF_CPUS = 1 << ROW_CPU | 1 << ROW_CORE | 1 << ROW_CLUSTER | 1 << ROW_CACHE |
	               1 << ROW_DIE | 1 << ROW_SOCKET | 1 << ROW_NODE | 1 << ROW_CORE_TYPE,
	ROWS_OF_TASKS = 1 << ROW_THREAD | 1 << ROW_PROCESS,
};

/* All that finishing, merging, comparing, saving and printing need to know of a kind of row. */
struct row_type {
	const char *name; /* "cpu" */
	const char *list; /* the key of the JSON list that holds such rows, within their parent */
	const char *title;
	enum row_kind parent;
	bool is_share;     /* such rows add up to their parent, and are no better than it is */
	bool is_place;     /* it is a set of CPUs, and its id is the same in every run */
	bool has_id;       /* otherwise it is known by its name alone */
	bool has_own_time; /* otherwise its time is the run's, or a task's part of that */
	bool is_sampled;   /* its counts are estimated from samples, and it has a module */
	/* It is merged over ranks, has a spread over runs, and can be compared and gated. */
	bool is_compared;
};

extern const struct row_type row_types[ROW_KINDS];

enum column_kind { COLUMN_EVENT, COLUMN_METRIC, COLUMN_RESOURCE };

/* The last columns of every table, in this order. */
enum resource {
	RESOURCE_CALLS,
	RESOURCE_TIME,        /* what rates are taken over; a region's is its slowest thread's */
	RESOURCE_THREAD_TIME, /* the wall time inside a region, summed over threads */
	RESOURCE_START,       /* when a task started, since counting began */
	/* From --profile: a function's samples of the first event, and the threads' states. */
	RESOURCE_SAMPLES,
	RESOURCE_RUNNING_TIME,
	RESOURCE_RUNNABLE_TIME,
	RESOURCE_BLOCKED_TIME,
	/* From wait4. They are NAN if there was no command. */
	RESOURCE_USER_TIME,
	RESOURCE_SYSTEM_TIME,
	RESOURCE_REAL_TIME, /* the command's life, which -D and --for do not shorten */
	RESOURCE_MINOR_FAULTS,
	RESOURCE_MAJOR_FAULTS,
	RESOURCE_VOLUNTARY_SWITCHES,
	RESOURCE_INVOLUNTARY_SWITCHES,
	RESOURCE_READ_BYTES,
	RESOURCE_WRITTEN_BYTES,
	RESOURCE_PEAK_MEMORY,
	RESOURCES
};

struct column {
	enum column_kind kind;
	const char *name, *unit;
	struct dimension dimension; /* a resource has one, though its unit is "" */
	unsigned row_kinds;         /* the kinds of row that can have a value, one bit for each */
	bool is_compared;           /* it has a spread over runs, and can be compared and gated */
	bool is_real;               /* it is printed with decimals, as it is not a count */
	bool narrowed; /* an event, or a metric's operand: to user mode, for lack of privilege */

	/* Events: */
	const struct event *event; /* its definition; NULL in a saved run */
	const char *description, *code;
	bool user, kernel; /* the modes that were really counted */
	bool instrumented; /* the translator counted it */
	bool socket_wide;  /* it counts the whole socket, whatever else runs there */
	bool total_only;   /* no counter gave it, so it has no intervals */
	bool is_level;     /* a reading such as a temperature: averaged, never added over time */
	bool unasked;      /* the cycles column that pcount added; it is the last event */
	bool is_unsampled; /* --profile cannot sample it; set only to check --folded before a run */
	bool on_core;      /* it takes one of the core's counters; not saved */
	const char *cpus;  /* on a hybrid CPU, those that can count it; not saved */
	double hit_cost_ns; /* the most that counting one event takes from the program; not saved */

	/* Metrics: */
	const struct formula *formula;
	bool implied; /* an obvious ratio, which no group or --metric asked for */
	struct tree_node node;

	/* Resources: */
	const char *key;      /* in JSON */
	const char *label;    /* for people, whose cells have the unit; NULL if the name has none */
	unsigned optional_in; /* these kinds of row save it only if it has a value */
	bool is_maximum;      /* a job's value is the greatest of its ranks', and not their sum */
};

/* How an event varied over the run's intervals or a region's calls, or a metric over intervals. */
struct distribution {
	struct stats stats;
	struct stats per_cycle;      /* only in the total */
	struct histogram *histogram; /* only in the total, and may be NULL */
};

/* What is known to be wrong with a count. finish.c gives each flaw its status and its note. */
enum flaw {
	FLAW_MULTIPLEXED = 1 << 0,
	FLAW_FEW_SAMPLES = 1 << 1,   /* too few for a bound */
	FLAW_SLOWS_PROGRAM = 1 << 2, /* so much that no bound holds */
	FLAW_TRACING = 1 << 3,       /* the tracer's stops may have moved it by over 1% */
	FLAW_CORE_TYPE = 1 << 4,     /* some work ran on a type of core that lacks the event */
	FLAW_PARTIAL = 1 << 5,       /* it misses some work; whoever knows why adds the note */
	FLAW_NO_COUNTER = 1 << 6,
	FLAW_NEVER_STARTED = 1 << 7, /* the run ended before the delay of -D */
	FLAW_SAMPLED = 1 << 8,
};

struct cell {
	long double value;
	/* Until the table is finished, only the kernel's refusals stand here. */
	enum status status;
	unsigned flaws;
	double coverage;      /* the share of the time that it was counted, from 0 to 1 */
	double error95;       /* the bound of an estimate; NAN if there is none */
	double tracing_error; /* the most that ptrace stops or overlapping markers moved it */
	double inclusive;     /* a function's count with all that it calls */
	uint64_t running_ns;  /* perf's formats show it */
	struct distribution *distribution; /* may be NULL */
	struct spread *spread;             /* only in a series or a job */
};

struct rows {
	struct row **items;
	size_t count;
};

/* One point of --sweep. Every point has the same names, and at least one. */
struct point {
	struct strings names, values;
	struct strings command;
};

struct row {
	enum row_kind kind;
	long id;
	const char *name;   /* of a task, region or core type, or a rank's host; else NULL */
	const char *module; /* a function's; else NULL */
	const char *symbol; /* tells a function from others with the same short name; may be NULL */
	long socket, die;   /* of a place */
	long kernel_id;     /* of a core or cluster, or a cache's first CPU; not saved */
	long cache_level;   /* of a cache; not saved */
	size_t cpus;        /* how many a place covers */
	long parent_id;     /* of a process; 0 if that is pcount, or unknown */
	struct strings arguments; /* of a process; empty if they are unknown */
	struct point *point;      /* only in a sweep */
	struct row *parent;
	struct rows children;
	struct cell *cells;     /* one for each column */
	struct cell *resources; /* the last of those cells, by enum resource */
};

/* Both orders of a pair of events, over the intervals: [0] is a/b and [1] is b/a. */
struct ratio {
	size_t a, b;
	struct stats stats[2];
};

/* An event's rate per second, or a metric's value. All three are NAN where there was none. */
struct timeline_cell {
	double mean;     /* over the slice */
	double min, max; /* over its intervals, so that one spike survives any merging */
};

struct timeline_slice {
	double start_s, end_s;
	struct timeline_cell *cells; /* one for each event and metric */
};

struct timeline {
	struct timeline_slice *slices;
	size_t slice_count;
};

/* A group of -g, and its events. */
struct legend {
	const char *name, *asked_as;
	size_t *columns;
	size_t column_count;
};

struct sampling {
	double rate_hz;    /* 0 if the run is one interval, or under --every */
	double lowest_hz;  /* how far the default rate was lowered; 0 if it was not */
	const char *every; /* the argument of --every, or NULL */
	uint64_t taken, missed;
};

/* The options that chose a part of the run to count, or where it ran. Zero if none did. */
struct extent {
	double delay_s, for_s; /* -D and --for */
	bool controlled;       /* --control */
	bool no_inherit;       /* -i */
	const char *pin;       /* the CPUs of -C, in order */
};

/* How --instrument ran the command. It is all zero in any other run. */
struct instrumentation {
	const char *cpu;      /* what the command saw: one of cpu_level_names, or the host's CPU */
	bool is_layout_fixed; /* address randomisation was off */
	bool has_plain_run;   /* of --exact, which gave every value that is not instrumented */
};

struct result {
	struct arena *arena;
	struct host host;
	struct strings command;     /* may be empty */
	const char *name;           /* the command's, from --name; else NULL */
	const char *target;         /* what was counted if not the command: "all CPUs"; else NULL */
	bool on_cpus;               /* whole CPUs were counted, and not tasks */
	const char *cgroup;         /* -G, as given; else NULL */
	int exit_code, exit_signal; /* -1 and 0 where they do not apply */
	const char *exit_of;        /* in a series, what ended so if not the command; else NULL */
	struct extent extent;
	struct instrumentation instrumentation;
	bool exit_ignored; /* the code is not 0, but --ignore-failure accepts it */
	double load; /* the most running tasks of other programs between runs; 0 if ever none */
	struct sampling sampling;
	int stats_level;     /* the -Stats that the run was made with */
	bool pinned;         /* by -C */
	bool excludes_exact; /* --exact cannot go with its options, so nothing advises that */
	size_t runs;         /* of a series, whose values are means; else 0 */
	size_t ranks;        /* of a merged job, whose values are sums; else 0 */

	struct column *columns;
	size_t column_count;
	size_t event_count;   /* the metrics begin here */
	size_t measure_count; /* events and metrics; the resources begin here */
	size_t cycles_column; /* what "per cycle" divides by; NO_INDEX if nothing does */
	struct legend *legends;
	size_t legend_count;

	struct row *total;
	struct rows rows; /* all of them, each after its parent */
	/* The time in which new tasks may have biased the multiplexing; see collect/fork_bias.c. */
	double fork_bias_ns;
	/* How long reads interrupted the program while no turn of -rotate counted. */
	double between_turns_ns;

	struct ratio *ratios;
	size_t ratio_count;
	struct timeline timeline;
	struct timeline phases;  /* the timeline, merged where the rates stay about the same */
	struct profile *profile; /* see profile.h; NULL without --profile */
	struct comparison *comparisons; /* see findings.h */
	size_t comparison_count;
	struct gate *gates;
	size_t gate_count;
	struct notes notes;
};

/* One interval, for the outputs that are written as the run goes. */
struct interval {
	double end_s;
	long thread;     /* under --every, whose interval it is; else 0 */
	struct row *row; /* a total, with the breakdown as its children */
};

/* The words of every format, such as "exact" and "user+kernel". Each list ends with NULL. */
extern const char *const status_names[];
extern const char *const scope_names[];
/* "x86-64-v3", and NULL for CPU_NATIVE. */
extern const char *const cpu_level_names[CPU_X86_64_V4 + 1];

/* An empty result, with no columns and no rows. */
void result_init(struct result *result, struct arena *arena);
/* Makes room for that many events and metrics, describes the resources, and adds the total. */
void result_make_columns(struct result *result, size_t event_count, size_t metric_count);
/* Does that for a plan, and adds the plan's refusals and notes. It borrows the plan's names. */
void result_describe_plan(struct result *result, const struct plan *plan);
/* Records that the kernel refused an event for that row, with a note. */
void result_refuse(struct result *result, struct row *row, size_t event,
                   const struct access *access);
/* Marks every total that the counters of tasks or CPUs gave as missing some work. */
void result_mark_partial(struct result *result);

/* A row with no values, which is not in the table yet. */
struct row *row_make(const struct result *result, struct arena *arena, enum row_kind kind);
/* The same, with the kind, id, name and place of another row. */
struct row *row_make_like(const struct result *result, struct arena *arena,
                          const struct row *model);
/* Puts it into the table, as the parent's last child. Returns it. */
struct row *row_add(struct result *result, struct row *parent, struct row *row);
/* Takes all values and flaws out of its cells. */
void row_clear(const struct result *result, struct row *row);
/* Takes one count for each event. */
void row_set_counts(const struct result *result, struct row *row, const struct scaled_count *counts,
                    double elapsed_s);
/* The values of its events, as a formula takes them. */
double *row_event_values(struct arena *arena, const struct result *result, const struct row *row);
/* Adds a flaw to each of its events. */
void row_add_flaw(const struct result *result, struct row *row, enum flaw flaw);
/* Those of the list that are of this kind. */
struct rows rows_of_kind(struct arena *arena, const struct rows *rows, enum row_kind kind);
void cell_set_count(struct cell *cell, const struct scaled_count *count);

/* The last step of every mode: statuses, bounds, metrics and notes, for every row. */
void result_finish(struct result *result);
/* Statuses and metrics for a row that is not in the table, such as an interval. */
void row_finish(const struct result *result, struct row *row);

/*
 * Keeps secrets out of reports, which are often published. A process keeps its program, the names
 * of its options and the arguments that name files. The command that the user gave stays whole.
 */
void result_hide_arguments(struct result *result);

/* The resource's column that has this name, or NULL. */
const struct column *find_resource(const struct result *result, const char *name);
/* Sets the unit and the dimension. */
void column_set_unit(struct column *column, const char *unit);
/* Whether the translator counted it, or one of its operands. */
bool column_is_instrumented(const struct result *result, const struct column *column);
/* Whether it is a time or a rate, or is computed from one. */
bool column_depends_on_time(const struct result *result, const struct column *column);
/* Whether it has the translator's own time, faults or memory in it, or is computed from those. */
bool column_includes_translator(const struct result *result, const struct column *column);
/* Whether two runs' counts of an event mean the same. */
bool columns_count_alike(const struct column *a, const struct column *b);

static inline bool is_nanoseconds(struct dimension dimension)
{
	return dimension.kind == DIMENSION_TIME && round(dimension.scale * NS_PER_S) == 1;
}

static inline unsigned column_scope(const struct column *column)
{
	return column->user + 2U * column->kernel;
}

static inline const struct column *resource_column(const struct result *result,
                                                   enum resource resource)
{
	return &result->columns[result->measure_count + resource];
}

static inline bool row_has_column(const struct row *row, const struct column *column)
{
	return column->row_kinds >> row->kind & 1;
}

static inline bool is_compared(const struct row *row, const struct column *column)
{
	return row_types[row->kind].is_compared && column->is_compared &&
	       row_has_column(row, column);
}

static inline double row_resource(const struct row *row, enum resource resource)
{
	return (double)row->resources[resource].value;
}

static inline double row_seconds(const struct row *row)
{
	return row_resource(row, RESOURCE_TIME);
}

/* The points of a sweep are the only rows below its total, which has no values itself. */
static inline bool result_is_sweep(const struct result *result)
{
	return result->total->children.count && result->total->children.items[0]->kind == ROW_POINT;
}

/* Of a point, over the first. */
static inline double speed_up(const struct row *point)
{
	return row_seconds(point->parent->children.items[0]) / row_seconds(point);
}

static inline const struct stats *cell_stats(const struct cell *cell)
{
	static const struct stats empty;

	return cell->distribution ? &cell->distribution->stats : &empty;
}

static inline const struct histogram *cell_histogram(const struct cell *cell)
{
	return cell->distribution ? cell->distribution->histogram : NULL;
}

static inline bool status_has_value(enum status status)
{
	return status < STATUS_NOT_COUNTED;
}

static inline bool result_has_usage(const struct result *result)
{
	return !isnan(row_resource(result->total, RESOURCE_USER_TIME));
}

/* Whether the command exited by a signal, or with a status that is neither 0 nor ignored. */
static inline bool result_failed(const struct result *result)
{
	return (result->exit_code > 0 && !result->exit_ignored) || result->exit_signal;
}
