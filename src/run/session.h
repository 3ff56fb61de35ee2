/* What stays the same from one measured run to the next: the events, their plan, the signals. */
#pragma once

#include "run/request.h"

struct session;

/* Checks the request and plans the counters. Close it after a failure too. */
int session_open(struct machine *machine, const struct request *request, struct session **session);
const struct host *session_host(const struct session *session);
/* A result with the session's columns and metrics and no counts, to check names against. */
void session_layout(struct session *session, struct arena *arena, struct result *result);
/* Marks the columns of that layout which --profile cannot sample. */
void session_mark_unsampled(const struct session *session, struct result *layout);

/* Is called between the passes of --exact. The run ends there unless it sets `goes_on`. */
struct between_passes {
	int (*call)(void *context, bool *goes_on);
	void *context;
};

/*
 * Measures one run of a command (all its passes, under --exact) into a finished result, which
 * borrows names from the session and the command. A command that fails is still a result.
 * `between` may be NULL.
 */
int session_run(struct session *session, const struct strings *command,
                const struct between_passes *between, struct arena *arena, struct result *result);
/* Runs a warm-up, or a hook of --pre or --post, with no counters. Sets only the result's exit. */
int session_run_uncounted(struct session *session, const struct strings *command, bool is_hook,
                          struct result *result);
/* For a sweep over -C: reads an expression, and makes its CPUs those of the next runs. */
int session_resolve_pin(const struct session *session, const char *expression,
                        struct cpulist *cpus);
void session_pin(struct session *session, const struct cpulist *cpus);
/* The last signal that asked pcount to end, during a run or not; else 0. */
int session_interrupted(struct session *session);
/* After a failure: 127 or 126 if the command could not be started, else 125. */
int session_failure_status(const struct session *session);
void session_close(struct session *session);

/* --strict: fails unless every count is exact, or an estimate that was asked for. */
int check_strict_result(const struct result *result, bool estimates_asked_for);
/* Ends pcount as the signal ended the command, but with no core dump. */
void die_by_signal(int number);
