/* Repeated and compared runs. */
#pragma once

#include "analysis/gate.h"
#include "run/session.h"

/*
 * Makes the runs that request.repeat asks for, or one if it asks for nothing. It merges them into
 * one result, with its comparisons and gates. The result's exit is that of the last run.
 */
int series_run(struct session *session, const struct request *request, struct arena *arena,
               struct result *result);
/* from.c: loads the saved runs of --from, cuts their profile, and applies baseline and gates. */
int series_load(const struct strings *paths, const struct request *request, struct arena *arena,
                struct result *result);
/* 0, EXIT_GATE or EXIT_PCOUNT, as the worst gate has passed, has failed or is unjudged. */
int series_gate_status(const struct result *result);

/* baseline.c: --baseline and --fail-if, for runs that are made now and for saved ones. */
struct checks {
	const struct repeat_request *request;
	const char *baseline_path;
	struct result baseline;
	struct rule *rules; /* one for each --fail-if */
};

/* Validates the request before anything runs. It allocates from the arena of `layout`. */
int checks_prepare(struct checks *checks, const struct repeat_request *request,
                   const struct result *layout);
/* Compares the result with the baseline and with those of --vs, and adds the gates. */
void checks_apply(const struct checks *checks, struct result *result, const struct result *others,
                  size_t other_count);

/* progress.c: a bar on standard error, if that is the user's terminal. Zeroed, it shows nothing. */
struct progress {
	bool shown;
	uint64_t done, total;
	uint64_t start_ns, drawn_ns;
};

struct progress progress_begin(uint64_t total);
void progress_step(struct progress *progress);
void progress_end(const struct progress *progress);
