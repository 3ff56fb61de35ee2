/* What the command line asks to have measured. */
#pragma once

#include "event/selection.h"
#include "result/tally.h"

/* pcount's own exit statuses. */
enum { EXIT_GATE = 1, EXIT_PCOUNT = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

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
