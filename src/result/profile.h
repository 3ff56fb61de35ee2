/*
 * What --profile adds to a result besides its rows of functions: a tree of call stacks, and a log
 * of samples. Call trees, lines and the parts of single threads are views of these two. libpcount
 * has no profile, and links none of this.
 */
#pragma once

#include <time.h>

#include "result/codec.h"
#include "result/result.h"
#include "result/stack_tree.h"

/* These stand where a function would. Their module is empty. */
#define UNSAMPLED "[unsampled]" /* the part of a total that no sample stands for */
#define TRUNCATED "[truncated]" /* the callers that a stack did not reach, or that were dropped */

enum { DEEPEST_STACK = 1024 };                     /* in real functions, with TRUNCATED */
enum { MOST_FRAMES_IN_STACK = 8 * DEEPEST_STACK }; /* with the inlined ones */

/* A function that is both called and inlined has two entries. Only the called one has a row. */
struct profile_function {
	struct named key;
	const char *name, *module;
	const char *symbol; /* tells it from others with the same short name; may be NULL */
	bool is_inlined;
	uint32_t index;
	double *squared_bounds; /* while merging: each event's sum over the parts */
};

/* A line of a function: the one that ran, or in a caller the one that made the call. */
struct profile_frame {
	struct named key;
	uint32_t index, function;
	const char *file; /* NULL without debug information; equal paths are one pointer */
	uint32_t line;
	bool is_library; /* the file belongs to the system, a toolchain or a package manager */
};

struct profile_file {
	struct named key; /* its path */
	uint32_t index;
	bool is_library;
	time_t built_at; /* when the module that it went into was written; 0 if unknown */
};

struct profile_thread {
	long id, process;
	const char *name;
	double running_s, runnable_s, blocked_s; /* NAN if whole CPUs were sampled */
};

/* Blocked time is logged too. Its time is when the wait ended, and its weight is in nanoseconds. */
struct profile_sample {
	uint64_t time_ns; /* since counting began */
	double weight;    /* the count that it stands for */
	uint32_t thread;  /* an index into the threads */
	uint32_t node;    /* of the stacks */
	uint32_t count;   /* an event, or blocked_index() */
};

/* How well the samples of one event stand for its total. */
struct sampled_event {
	double period;    /* what one sample stands for; 0 if the counts are exact */
	double missed;    /* the part of UNSAMPLED that any one function may lack */
	bool gives_total; /* the total is their sum, as in a part of a run */
};

struct profile {
	uint64_t rate_hz;
	bool is_exact;      /* it was counted by --instrument, and has no samples or threads */
	bool user_only;     /* no samples were taken in kernel code, for lack of privilege */
	bool lost_switches; /* so the times of running, waiting and blocking are incomplete */
	struct sampled_event *events; /* one for each count of the stacks */

	struct profile_function **functions;
	size_t function_count;
	struct profile_frame **frames;
	size_t frame_count;
	struct profile_file **files;
	size_t file_count;
	struct names functions_by_key, frames_by_key, files_by_path;
	/* Its nodes have frames. Inlined frames follow their real one. */
	struct stack_tree stacks;

	/*
	 * The log is in order of time. A long run keeps a random part of it, with greater weights.
	 * A series has its first run's log. A job has none, and nor has a run of pcount 1.
	 */
	struct profile_thread *threads;
	size_t thread_count;
	struct profile_sample *samples;
	size_t sample_count;
	bool is_thinned;

	/* While merging: the parts' worst period, and the sum of their errors that repeat. */
	struct sampled_event *merged_events;
	struct profile_lines *function_lines; /* the cache of profile_lines_of() */
	size_t divisor; /* while merging, what the stacks have been divided by so far; else 0 */
	/* Writes a row's lines or functions. It is a pointer so that libpcount need not link it. */
	void (*show_row)(struct codec *codec, const struct result *result, const struct row *row);
};

/* The last count of each stack is the time that threads were blocked in it, in nanoseconds. */
static inline size_t blocked_index(const struct result *result)
{
	return result->event_count;
}

static inline const struct profile_frame *node_frame(const struct profile *profile, uint32_t node)
{
	return profile->frames[profile->stacks.nodes[node].frame];
}

static inline const struct profile_function *node_function(const struct profile *profile,
                                                           uint32_t node)
{
	return profile->functions[node_frame(profile, node)->function];
}

/* profile.c */

struct profile *profile_make(const struct result *result);
/* These three add their item if it is new, with copies of the texts. */
struct profile_function *profile_function(struct profile *profile,
                                          const struct profile_function *model);
const struct profile_file *profile_file(struct profile *profile, const char *path, bool is_library,
                                        time_t built_at);
/* Returns its index. `file` may be NULL. */
uint32_t profile_frame(struct profile *profile, uint32_t function, const struct profile_file *file,
                       uint32_t line);
/* The frame of UNSAMPLED or TRUNCATED. */
uint32_t profile_placeholder(struct profile *profile, const char *name);
/* The function of a row, or NULL. */
struct profile_function *profile_function_of(const struct profile *profile, const struct row *row);
/* Numbers the functions that share a module and a short name: "f#1", "f#2". */
void profile_number_namesakes(struct profile *profile);
/* The length of a function's name without that number. */
size_t short_name_length(const char *name, const char *symbol);
/* When a source file was last compiled; 0 if that is not known. */
time_t profile_built_at(const struct profile *profile, const char *file);
/* The real function of that name, or NULL. */
const struct profile_function *profile_find(const struct profile *profile, const char *name,
                                            const char *module);
/* Whether the event has values by function. */
bool event_is_profiled(const struct result *result, size_t event);
/* The event that orders functions: the first, or else a clock, or else any; or NO_INDEX. */
size_t first_profiled_event(const struct result *result);
/* The 95% bound of the sum of some samples, given the sum of their weights' squares. */
double sampling_bound(const struct cell *total, struct sampled_event event, double value,
                      double squares);
/* The 95% bound of any part of a count, such as a line's or a stack's. It is 0 if that is exact. */
double profile_bound(const struct result *result, const struct profile *profile, size_t count,
                     double value);

/* profile_saved.c */

/* Its part of the saved format, and that of the other side of a comparison. */
void code_profile(struct codec *codec, struct result *result);
void code_other_profile(struct codec *codec, const struct result *result, struct profile **other);
/* The profile's `show_row`. */
void profile_show_row(struct codec *codec, const struct result *result, const struct row *row);

/* profile_views.c */

/* The stacks without their lines: the nodes of this tree have functions, real and inlined. */
struct stack_tree profile_call_tree(struct arena *arena, const struct profile *profile);
/* For each function, its own part of one count. Inlined code counts in its real function. */
double *profile_own_counts(struct arena *arena, const struct profile *profile, size_t count);

/* What ran at one line, within one real function. */
struct profile_line {
	uint32_t function;
	const char *file;
	uint32_t line;
	double *counts; /* as in the stacks */
};

struct profile_lines {
	struct profile_line *items;
	size_t count;
};

/* The node of the real function that a node's code was compiled into. */
uint32_t profile_real_node(const struct profile *profile, uint32_t node);
/* The frame at whose line a stack counts: the innermost that is not inlined library code. */
const struct profile_frame *profile_own_frame(const struct profile *profile, uint32_t node);
/* All lines that have counts, the greatest in `count` first. */
struct profile_lines profile_lines(struct arena *arena, const struct profile *profile,
                                   size_t count);
/* The same, but all that a user's line calls in libraries or the kernel counts at that line. */
struct profile_lines profile_user_lines(struct arena *arena, const struct profile *profile,
                                        size_t count);
/* The lines of a function's row, the hottest first. */
struct profile_lines profile_lines_of(const struct result *result, const struct row *row);
/* The sampled event that measures CPU time, or NO_INDEX. */
size_t profiled_clock(const struct result *result);
/* Makes a function's time its estimate of that event. */
void profile_set_time(const struct result *result, struct row *row);
/* A finished row outside the table, with those counts and their bounds and metrics. */
struct row *profile_row_of(struct arena *arena, const struct result *result, const double *counts);

/* A part of the log. A zeroed one is all of it. */
struct profile_filter {
	const long *threads, *processes; /* a sample may match either list */
	size_t thread_count, process_count;
	double from_s, to_s; /* to_s is 0 for the end */
	/* Leaves out the threads that hardly ran, whose waiting holds nothing up. */
	bool skips_idle_threads;
};

/*
 * A profile with the same functions, frames, nodes and threads, whose counts and log are those of
 * the matching samples. It has no UNSAMPLED part.
 */
struct profile *profile_select(struct arena *arena, const struct result *result,
                               struct profile_filter filter);
/* For each function, its own counts in a part, as in the stacks. It reads only that part. */
double *profile_part_counts(struct arena *arena, const struct result *result,
                            struct profile_filter filter);
/* The function with most of one of those counts; NO_INDEX if all are 0. */
size_t greatest_function(const struct profile *profile, const double *counts, size_t count);
/* The filter for a row of a thread or a process. It points into the row. */
struct profile_filter filter_of_task(const struct row *row);
/* The function with most of the first event in a part, such as a phase; NULL if there is none. */
const struct profile_function *profile_hottest(const struct result *result,
                                               struct profile_filter filter, double *share);
