/* What every mode ends in, and all that any format needs. A missing number is NAN. */
#pragma once

#include <stdbool.h>

#include "analysis/timeline.h"
#include "base/text.h"
#include "counter/count.h"
#include "metric/selection.h"
#include "result/histogram.h"
#include "result/spread.h"

/* What an event is. Its counts are in struct figures, at the same index. */
struct column {
	const char *name, *unit, *description, *code;
	bool user, kernel;  /* the modes really counted */
	bool narrowed;      /* to user mode, for lack of privilege: perf's formats append :u */
	bool socket_wide;   /* counts the whole socket, whatever else runs there */
	bool total_only;    /* no counter gave it, so it has no intervals */
	bool is_level;      /* a reading, such as a temperature: averaged, never added over time */
	bool unasked;       /* the cycles column, added by pcount; comes last and has no row */
	double hit_cost_ns; /* the most that counting one event takes from the program; not saved */
};

/* Interval statistics that only the whole run's counts have. */
struct detail {
	struct stats per_cycle;
	struct histogram *histogram; /* may be NULL */
};

struct count {
	long double value;
	enum status status;
	double coverage;       /* the share of the time that it was counted, 0 to 1 */
	double error95;        /* for an estimate; NAN if the data is too thin */
	uint64_t running_ns;   /* perf's formats show it */
	struct stats stats;    /* over intervals; in a region, over calls */
	struct detail *detail; /* NULL but in a result's total */
	struct spread *spread; /* NULL but in a series or a job */
};

struct derived {
	double value;
	enum status status; /* the worst of its operands' */
	double error95;
	struct spread *spread;
};

/* The numbers of one thing: the run, an interval, a CPU, a thread, a region. */
struct figures {
	double elapsed_s;        /* what rates and `time` are taken over */
	struct count *counts;    /* one per column */
	struct derived *metrics; /* one per metric */
};

/* Both orders of a pair of columns: [0] is a/b and [1] is b/a. */
struct ratio {
	size_t a, b;
	struct stats stats[2];
};

enum row_kind {
	ROW_CPU,
	ROW_CORE,
	ROW_SOCKET,
	ROW_NODE,
	ROW_THREAD,
	ROW_PROCESS,
	ROW_RANK,
	ROW_KINDS
};

/* A share of the total. The rows of one kind add up to it. */
struct row {
	enum row_kind kind;
	long id;
	const char *name; /* a task's, or a rank's host; else NULL */
	long socket, die; /* of a CPU or core */
	size_t cpus;      /* how many it covers; 0 for tasks */
	struct figures figures;
};

struct region_thread {
	long id;
	const char *name;
	uint64_t calls;
	struct figures figures;
};

struct region {
	const char *name;
	uint64_t calls;
	double thread_time_s;   /* wall time inside it, summed over threads */
	struct figures figures; /* elapsed_s is that of the thread that spent longest inside */
	struct spread *elapsed; /* NULL but in a series or a job */
	struct region_thread *threads; /* with --per-thread */
	size_t thread_count;
};

/* A group of -g, for the legend. */
struct legend {
	const char *name, *asked_as;
	size_t *columns;
	size_t column_count;
};

enum verdict { VERDICT_SAME, VERDICT_LOWER, VERDICT_HIGHER, VERDICT_INCONCLUSIVE };
enum measure_kind { MEASURE_EVENT, MEASURE_METRIC, MEASURE_RESOURCE };

/* One measure, compared. Changes are fractions of `before`. */
struct change {
	enum measure_kind kind;
	const char *name, *unit;
	const char *region; /* NULL for the whole run */
	enum status status; /* the worse side's */
	double before, after, change, low, high;
	enum verdict verdict;
	uint64_t runs_needed; /* to settle an inconclusive one; 0 if unknown */
};

struct comparison {
	struct strings command; /* the "after" side */
	const char *baseline;   /* the file that is the "before" side; NULL: the first command is */
	size_t runs_before, runs_after;
	struct change *changes;
	size_t change_count;
};

enum gate_outcome {
	GATE_PASSED,
	GATE_FAILED,
	GATE_UNJUDGED /* what it names could not be measured or compared */
};

struct gate {
	const char *rule;   /* as given to --fail-if */
	const char *reason; /* what was found, in words */
	enum gate_outcome outcome;
};

struct host {
	const char *name, *cpu, *kernel;
	double mhz;       /* 0 if unknown */
	long rank, ranks; /* from the job's launcher; -1 if unknown */
	const char *job;  /* NULL if unknown */
};

struct usage {
	double user_s, system_s;
	double real_s; /* the command's life, which -D and --for do not shorten */
	double minor_faults, major_faults, voluntary_switches, involuntary_switches, peak_kib;
};

struct sampling {
	double rate_hz;    /* 0: the run is one interval, or `every` applies */
	const char *every; /* --every's argument, or NULL */
	uint64_t taken, missed;
};

struct result {
	struct arena *arena;
	struct host host;
	struct strings command;     /* may be empty */
	const char *target;         /* what was counted if not the command: "all CPUs"; else NULL */
	const char *cgroup;         /* -G, as given; else NULL */
	int exit_code, exit_signal; /* -1 and 0 where they do not apply */
	const char *exit_of;        /* in a series, what ended so if not the command; else NULL */
	struct sampling sampling;
	int stats_level; /* the -Stats that the run was made with */

	struct column *columns;
	size_t column_count;
	size_t cycles_column; /* what "per cycle" divides by; NO_INDEX if nothing does */
	struct metric *metrics;
	size_t metric_count;
	struct legend *legends;
	size_t legend_count;

	struct figures total;
	struct ratio *ratios;
	size_t ratio_count;
	struct timeline timeline;
	struct row *rows; /* by kind */
	size_t row_count;
	bool pinned; /* -C: the CPU rows are shown as columns */
	struct region *regions;
	size_t region_count;
	struct usage *usage; /* NULL without a command */

	size_t runs;                       /* of a series, whose values are means; else 0 */
	size_t ranks;                      /* of a merged job, whose values are sums; else 0 */
	struct spread *elapsed, *peak_kib; /* NULL but in a series or a job */
	struct comparison *comparisons;
	size_t comparison_count;
	struct gate *gates;
	size_t gate_count;
	struct strings notes;
};

/* "exact", "cpu", "lower": the words of every format. Each list ends with NULL. */
extern const char *const status_names[];
extern const char *const row_kind_names[];
extern const char *const verdict_names[];
extern const char *const measure_kind_names[];
extern const char *const outcome_names[];
extern const char *const scope_names[];

const char *status_name(enum status status);
const char *row_kind_name(enum row_kind kind);
const char *verdict_name(enum verdict verdict);
const char *column_scope(const struct column *column); /* "user+kernel" */

/* Whether two runs' counts of an event mean the same. */
bool columns_count_alike(const struct column *a, const struct column *b);

static inline unsigned column_scope_index(const struct column *column)
{
	return column->user + 2U * column->kernel;
}

static inline bool status_has_value(enum status status)
{
	return status < STATUS_NOT_COUNTED;
}

/* Whether the command exited with a status other than 0, or by a signal. */
static inline bool result_failed(const struct result *result)
{
	return result->exit_code > 0 || result->exit_signal;
}

/* An empty result, with nothing known. */
void result_init(struct result *result, struct arena *arena);
#define RESULT_NOTE(result, ...) strings_add_once((result)->arena, &(result)->notes, __VA_ARGS__)

/* Copies another run's notes, but for those that it has already with other numbers. */
void result_take_notes(struct result *result, const struct result *other);

/* Gives zeroed figures their counts and metrics. */
void figures_allocate(const struct result *result, struct figures *figures);
/*
 * Sets figures from one amount per column, allocating them if they are zeroed. A column whose total
 * is not-supported or not-permitted has that status here too.
 */
void figures_set(const struct result *result, struct figures *figures,
                 const struct scaled_count *counts, double elapsed_s);
/* Computes the metrics from the counts. */
void figures_derive(const struct result *result, struct figures *figures);
/* Makes a status no better than this, dropping the value if it then has none. */
void count_degrade(struct count *count, enum status status);
void figures_degrade(const struct result *result, struct figures *figures, enum status status);
/*
 * The last step of every mode, once all counts and statuses stand: computes the metrics of the
 * total, rows and regions, passes the total's statuses on to the rows, and drops what has no value.
 */
void result_derive(struct result *result);
