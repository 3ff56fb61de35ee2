/*
 * Splits threads' wall time into running, waiting for a CPU and being blocked, by the kernel's
 * records of context switches. There is no record of a wake-up, so a thread counts as blocked until
 * it runs again.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "collect/tasks/record_queue.h"

/* In the order of their resources in the table. */
enum thread_state { THREAD_RUNNING, THREAD_RUNNABLE, THREAD_BLOCKED, THREAD_STATES };
enum { THREAD_BUCKETS = 4096 };

/* The first word of a sample, a switch or PERF_RECORD_COMM. */
struct task_ids {
	pid_t process, thread;
};

/* Set the first three fields, and zero the rest. */
struct thread_states {
	bool follows_forks;
	/* `stack` is what thread_states_set_stack() gave before the thread blocked, or 0. */
	void (*on_blocked)(void *context, uint32_t stack, uint64_t ns);
	void *context;

	uint64_t sums_ns[THREAD_STATES];
	bool is_counting;
	struct followed_thread *buckets[THREAD_BUCKETS];
};

/* Follows a thread that existed before its records began. It looks its state up in /proc. */
void thread_states_attach(struct thread_states *states, pid_t thread);
/* Applies a record of a switch, a fork, an exec or an exit, and ignores any other. */
void thread_states_apply(struct thread_states *states, const struct record_copy *record);
/* Remembers where a thread is, just before it is switched out. */
void thread_states_set_stack(struct thread_states *states, pid_t thread, uint32_t stack);
/* Time is added up only between a call with `on` and one without. */
void thread_states_count(struct thread_states *states, bool on, uint64_t time_ns);
void thread_states_free(struct thread_states *states);
