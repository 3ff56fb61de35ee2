/* --function: follows each thread into and out of the named functions. */
#pragma once

#include "collect/collector.h"

struct functions;
/* One traced thread. All calls on it but thread_end() need it stopped. */
struct thread;

int functions_create(const struct watch *watch, struct functions **created);
/* After every thread has ended. */
void functions_finish(struct functions *functions, struct result *result);

/* The command, before its exec. */
struct thread *thread_first(struct functions *functions, pid_t id);
/* The parent has reported a new thread or process. */
int thread_spawn(struct thread *parent, pid_t id, struct thread **child);
/* Comes before the others at each stop. */
int thread_stopped(struct thread *thread);
/* `id` is its id from now on. */
int thread_exec(struct thread *thread, pid_t id);
/* Sets the signal to 0 if it was the tracer's own. */
int thread_signalled(struct thread *thread, int *signal);
void thread_exiting(struct thread *thread);
/* Comes last at each stop. */
int thread_resuming(struct thread *thread);
/* Whether it must run for a single step only. */
bool thread_is_stepping(const struct thread *thread);
/* Takes all breakpoints out of its process. */
int thread_release(struct thread *thread);
/* Calls that are still under way count up to here. */
void thread_end(struct thread *thread);
