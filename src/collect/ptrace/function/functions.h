/* --function: follows each thread into and out of the named functions. */
#pragma once

#include "collect/ptrace/tracer.h"

struct functions;
/* Follows the calls of one thread, which must be stopped for all of these but tracker_end(). */
struct call_tracker;

int functions_create(const struct trace_options *options, struct functions **created);
/* Call when the command has ended. Fails if none of the names was ever found. */
int functions_check_found(const struct functions *functions);
/* After every thread has ended. */
void functions_finish(struct functions *functions, struct result *result);

/* Call for the command's first thread, before its exec. */
struct call_tracker *tracker_first(struct functions *functions, pid_t id);
/* Call when the parent reports a new thread or process. */
int tracker_spawn(struct call_tracker *parent, pid_t id, struct call_tracker **child);
/* Call first at each stop, with the earliest time at which it can have happened. */
int tracker_stopped(struct call_tracker *tracker, uint64_t earliest_ns);
/* `id` is the thread's new ID, which exec may have changed. */
int tracker_exec(struct call_tracker *tracker, pid_t id);
/* Sets the signal to 0 if it was the tracer's own. */
int tracker_signalled(struct call_tracker *tracker, int *signal);
void tracker_exiting(struct call_tracker *tracker);
/* Call last at each stop. */
int tracker_resuming(struct call_tracker *tracker);
/* Whether to resume it with PTRACE_SINGLESTEP. */
bool tracker_is_stepping(const struct call_tracker *tracker);
/* Removes all breakpoints from its process. */
int tracker_release(struct call_tracker *tracker);
/* Frees the tracker. The unfinished calls are counted up to this point. */
void tracker_end(struct call_tracker *tracker);
