/* The back end of perf stat's dialect. Only the command line needs to know of it. */
#pragma once

#include <time.h>

#include "report/report.h"

/* The options of perf stat's dialect that shape its report. */
struct perf_style {
	enum row_kind rows; /* the one kind that is shown; ROW_TOTAL for no breakdown */
	const char *target; /* as the header names it; NULL for the command */
	time_t started;     /* for the first line of a file; 0 if there is no such line */
	uint64_t topdown_level;
	unsigned verbosity;
	bool json, quiet, metric_only, topdown, table, clears_screen;
	bool summary, no_csv_summary, no_big_num;
};

/* perf stat's dialect, in its text, -x or -j. The notes are for stderr. */
void perf_stat_report(struct printer *p);
void perf_stat_interval(struct printer *p, const struct interval *interval);
void perf_stat_notes(struct printer *p);
