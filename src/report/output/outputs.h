/* Where a run's output goes: the files, their names, and the format of each. */
#pragma once

#include "report/perf/perf_stat.h"
#include "report/report.h"

enum format { FORMAT_TEXT, FORMAT_PERF_CSV, FORMAT_PERF_JSON, FORMAT_JSON, FORMAT_MARKDOWN };

struct output_options {
	enum format format;
	const char *separator; /* -x */
	const char *path;      /* -o; NULL is stderr and "-" stdout */
	bool append;
	bool live;             /* -I */
	const char *html_path; /* --html */

	struct strings folded;   /* each --folded: FILE or EVENT=FILE */
	const char *pprof_path;  /* --pprof */
	const char *script_path; /* --perf-script */
	const char *focus;       /* --focus */
	const char *folder;      /* -output */
	struct strings from;     /* --from's files, which no output may overwrite */
	const char *baseline;    /* --baseline's file, which only another saved run may replace */
	bool has_gates;
	const struct perf_style *perf; /* NULL in pcount's own dialect */
	uint64_t log_fd;               /* its --log-fd, which takes the place of stderr; else 0 */
};

struct outputs;

/* Fails if a saved run, or the layout of a run to come, lacks what --folded or --focus names. */
int outputs_check_names(const struct output_options *options, const struct result *result);

/*
 * Opens all that the command's options ask for. That proves that every file can be written, but
 * files that exist stay as they are for now.
 */
int outputs_open(struct arena *arena, const struct output_options *options, const struct host *host,
                 struct outputs **outputs);

/* The steps of that, for the library. After a failure, call outputs_abandon(). */
struct outputs *outputs_create(struct arena *arena, const struct output_options *options,
                               const struct host *host);
/* The name may hold placeholders. NULL is stderr. */
int outputs_add(struct outputs *outputs, const char *pattern, bool append,
                struct output_format format);

struct folder_file {
	const char *name;
	struct output_format format;
};

int outputs_add_folder(struct outputs *outputs, const char *pattern,
                       const struct folder_file *files, size_t count);

/* An on_interval for the totals, with the outputs as its context. A write error waits. */
void outputs_interval(void *context, const struct result *result, const struct interval *interval);
/* Whether no output that takes intervals can be written any more. Its context is the same. */
bool outputs_lost_reader(void *context);
/* Writes the result everywhere, at its stats_level, and closes. Fails if any write has. */
int outputs_finish(struct outputs *outputs, struct result *result);
/* Leaves the file of --baseline as it is. Returns its name if an output would have replaced it. */
const char *outputs_keep_baseline(struct outputs *outputs);
/* Closes with no report, and removes the files that were created and never filled. */
void outputs_abandon(struct outputs *outputs);

/* Expands %r, %h, %p, %j and %%. */
int path_expand(struct arena *arena, const char *pattern, const struct host *host,
                const char **path);
/* Whether other ranks of this job, given the same pattern, would write to the same file. */
bool path_is_shared(const char *pattern, const char *path, const struct host *host);
/* Of the ranks that share a path, one keeps it. For the others, run.json becomes run.3.json. */
const char *path_for_rank(struct arena *arena, const char *path, const struct host *host);
