/* --function: follows each thread into and out of the named functions. */
#pragma once

#include "collect/ptrace/tracer.h"

struct functions;
/* One traced thread. It must be stopped for every call except thread_end(). */
struct thread;

int functions_create(const struct trace_options *options, struct functions **created);
/* Call when the command has ended. Fails if none of the names was ever found. */
int functions_check_found(const struct functions *functions);
/* After every thread has ended. */
void functions_finish(struct functions *functions, struct result *result);

/* Makes the command's first thread, before its exec. */
struct thread *thread_first(struct functions *functions, pid_t id);
/* Call when the parent reports a new thread or process. */
int thread_spawn(struct thread *parent, pid_t id, struct thread **child);
/* Call first at each stop, with the earliest time at which it can have happened. */
int thread_stopped(struct thread *thread, uint64_t earliest_ns);
/* `id` is the thread's new ID, which exec may have changed. */
int thread_exec(struct thread *thread, pid_t id);
/* Sets the signal to 0 if it was the tracer's own. */
int thread_signalled(struct thread *thread, int *signal);
void thread_exiting(struct thread *thread);
/* Call last at each stop. */
int thread_resuming(struct thread *thread);
/* Whether to resume it with PTRACE_SINGLESTEP. */
bool thread_is_stepping(const struct thread *thread);
/* Removes all breakpoints from its process. */
int thread_release(struct thread *thread);
/* Frees the thread. Its unfinished calls are counted up to this point. */
void thread_end(struct thread *thread);
