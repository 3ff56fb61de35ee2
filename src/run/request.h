/* What the command line asks to have measured. */
#pragma once

#include "analysis/totals.h"
#include "metric/selection.h"

/* pcount's own exit statuses. */
enum { EXIT_GATE = 1, EXIT_PCOUNT = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* Bits of request.breakdown. */
enum {
	ROWS_OF_CPUS = 1 << ROW_CPU | 1 << ROW_CORE | 1 << ROW_SOCKET | 1 << ROW_NODE,
	ROWS_OF_TASKS = 1 << ROW_THREAD | 1 << ROW_PROCESS,
};

struct repeat_request {
	uint64_t runs; /* 0 if -r was not given */
	uint64_t warmups;
	const char *pre, *post;
	struct strings versus; /* --vs: each a command line, not yet split */
	const char *baseline;
	struct strings gates; /* --fail-if */
};

struct request {
	struct strings command; /* may be empty */
	struct choice choice;
	bool strict;

	struct tally_options tally; /* its period_ns is the sampling period */
	int stats_level;
	uint64_t rotate;
	bool exact;
	const char *every;
	uint64_t delay_ns, duration_ns;

	const char *pin;  /* -C */
	const char *cpus; /* -c */
	bool all_cpus;
	const char *cgroup;
	struct strings pids, tids;
	bool no_inherit;
	unsigned breakdown; /* a bit for each enum row_kind */
	bool markers;
	struct strings functions;

	struct repeat_request repeat;
};

/* Whether the counts would cover what wait4 does: all of a command's tasks, for all their lives. */
static inline bool request_counts_whole_command(const struct request *request)
{
	return !request->delay_ns && !request->duration_ns && !request->no_inherit;
}

static inline bool request_follows_tasks(const struct request *request)
{
	return request->every || request->breakdown & ROWS_OF_TASKS;
}
