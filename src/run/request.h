/*
 * This folder runs the measurement that the command line asks for.
 *
 * setup.c resolves the request for this machine, and chooses the collectors. loop.c and child.c
 * execute the command once, with a child from launcher.c. session.c turns that pass, or the passes
 * of --exact, into a finished result. series.c repeats runs and merges them, and baseline.c applies
 * --baseline and --fail-if, also to the saved runs that from.c loads. sweep.c lists the points of
 * --sweep, and input.c gives each run the same standard input.
 */
#pragma once

#include "collect/collector.h"
#include "translate/events.h"

/* pcount's own exit statuses. */
enum {
	EXIT_GATE = 1,
	EXIT_TIMEOUT = 124,
	EXIT_PCOUNT = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127
};

struct repeat_request {
	uint64_t runs;     /* 0 if -r was not given */
	uint64_t max_runs; /* 0 if --max-runs was not given */
	uint64_t warmups;
	bool forever;               /* perf stat's -r 0: each run is reported by itself */
	bool sync;                  /* its --sync */
	struct strings pre, post;   /* each has none, one for all commands, or one for each */
	struct strings versus;      /* --vs: each a command line, not yet split */
	struct strings sweeps;      /* --sweep */
	struct sweep_point *points; /* made from those; see sweep.h */
	size_t point_count;
	struct strings names; /* --name: of the command, then of those of --vs */
	bool ignore_failure;  /* an exit status other than 0 does not end the series */
	const char *baseline;
	bool records_load; /* the run is compared with a baseline, or is saved and may become one */
	struct strings gates; /* --fail-if */
};

struct request {
	struct strings command; /* may be empty */
	bool discard_output;
	struct choice choice;
	bool strict;
	bool instrument;
	enum cpu_level cpu_level; /* the CPU that --instrument shows the command */
	bool may_warn;            /* on standard error, because no report for a script goes there */

	struct totals_options totals;       /* its period_ns is the sampling period */
	bool (*lost_reader)(void *context); /* with totals.context: no output takes intervals now */
	bool default_rate;                  /* the user did not choose that period */
	int stats_level;
	uint64_t rotate;
	bool exact;
	bool excludes_exact; /* --exact cannot be added to this command line */
	const char *every;
	uint64_t delay_ns, duration_ns; /* the delay may be DELAY_UNTIL_ENABLED */
	const char *control;
	bool announces_switches; /* perf stat's "Events enabled" */
	bool no_scale;           /* perf stat's --no-scale */
	bool no_fall_back;       /* perf stat adds no defaults when nothing can be counted */
	bool leaders_must_open;  /* it fails if the first event in braces is not supported */
	uint64_t timeout_ns;
	bool timeout_fails; /* it does, except in perf stat's dialect */

	struct target_options target;
	bool no_inherit;
	unsigned breakdown;       /* a bit for each enum row_kind */
	bool breakdown_by_groups; /* none was given, so the groups may ask for one */
	bool show_arguments;
	bool markers;
	struct strings functions;
	bool profile;
	uint64_t profile_hz; /* 0 for the default */

	struct repeat_request repeat;
};

/* The script of --pre or --post for the command at that place; NULL if there is none. */
static inline const char *hook_for(const struct strings *hooks, size_t command)
{
	return hooks->count ? hooks->items[hooks->count > 1 ? command : 0] : NULL;
}

/* Whether the counts would cover what wait4 does: all of a command's tasks, for all their lives. */
static inline bool request_counts_whole_command(const struct request *request)
{
	return !request->delay_ns && !request->duration_ns && !request->control &&
	       !request->no_inherit;
}

/* Whether more than one command may be started. */
static inline bool request_repeats(const struct request *request)
{
	const struct repeat_request *repeat = &request->repeat;

	return request->exact || repeat->runs || repeat->warmups || repeat->pre.count ||
	       repeat->post.count || repeat->versus.count || repeat->point_count || repeat->forever;
}

static inline bool request_follows_tasks(const struct request *request)
{
	return request->every || request->breakdown & ROWS_OF_TASKS;
}
