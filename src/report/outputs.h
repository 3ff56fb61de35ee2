/* Where a run's output goes, and in which formats. */
#pragma once

#include "analysis/totals.h"

enum format { FORMAT_TEXT, FORMAT_PERF_CSV, FORMAT_PERF_JSON, FORMAT_JSON };

struct output_options {
	enum format format;
	const char *separator; /* -x */
	const char *path;      /* -o; NULL is stderr and "-" stdout */
	bool append;
	bool live;             /* -I */
	const char *html_path; /* --html */
	const char *folder;    /* -output */
	struct strings from;   /* --from's files, which no output may overwrite */
	const char *baseline;  /* --baseline's file, which only another saved run may replace */
};

struct outputs;

/* Proves that every file can be written, but leaves those that exist as they are for now. */
int outputs_open(struct arena *arena, const struct output_options *options, const struct host *host,
                 struct outputs **outputs);
/* A tally's on_interval, with the outputs as its context. A write error waits for the end. */
void outputs_interval(void *context, const struct result *result, const struct interval *interval);
/* Writes the result everywhere, at its stats_level, and closes. Fails if any write has. */
int outputs_finish(struct outputs *outputs, const struct result *result);
/* Closes with no report, and removes what outputs_open created and nothing has filled. */
void outputs_abandon(struct outputs *outputs);
