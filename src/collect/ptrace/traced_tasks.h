/* The tasks that are being traced, and how to find one that has stopped. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/number_map.h"

/* What -C has done with a task. Zeroed, it is not a thread of the command. */
struct placement {
	bool is_followed; /* the threads that it starts need places */
	bool is_pinned;   /* to the CPU at `place`; otherwise it may use the whole list */
	bool in_team;     /* it runs OpenMP's parallel regions */
	size_t place;     /* a position in the list */
	size_t number;    /* in order of starting; the first thread is 0 */
};

/* A new task's first stop may arrive before or after its parent's PTRACE_EVENT_CLONE. */
struct traced_task {
	pid_t id;
	size_t index;      /* in traced_tasks.items */
	bool is_announced; /* its parent's clone, fork or vfork event has arrived */
	int early_status;  /* the wait status of a stop that came before that event */
	bool is_new;       /* it is announced, and its first stop has not been handled */
	bool is_interrupted;
	struct placement placement;
	/* See pinned_counters.h. */
	enum { NEEDS_NO_COUNTERS, NEEDS_ONE_CPU, NEEDS_WHOLE_LIST } needs; /* at its first stop */
	struct thread_counters *own_counters; /* those for one CPU, or NULL */
	struct call_tracker *tracker;         /* with --function */
};

enum { RECENT_TASKS = 8 };

struct traced_tasks {
	struct arena *arena;
	struct traced_task **items;
	size_t count;
	struct number_map by_id;

	/* For traced_tasks_peek(): */
	bool each_wait_scans; /* even one for a single task, as before Linux 5.14 */
	pid_t recent[RECENT_TASKS];
	size_t next_recent, recent_tried;
	size_t sweep_left, scans_in_a_row;
	uint64_t next_scan_ns;
	bool owes_scan; /* the last peek did not cover every task */
	int timer_fd;   /* when it is readable, read it and peek again */
};

struct traced_tasks traced_tasks_make(struct arena *arena);
/* Returns NULL if there is none. */
struct traced_task *traced_tasks_find(const struct traced_tasks *tasks, pid_t id);
struct traced_task *traced_tasks_find_or_add(struct traced_tasks *tasks, pid_t id);
void traced_tasks_remove(struct traced_tasks *tasks, struct traced_task *task);
/* Gives a task an ID that no other has. */
void traced_tasks_rename(struct traced_tasks *tasks, struct traced_task *task, pid_t id);
void traced_tasks_close(struct traced_tasks *tasks);

/* Says that a task has just been resumed or made, and so is likely to stop next. */
void traced_tasks_expect(struct traced_tasks *tasks, pid_t id);
/*
 * Does what waitid(P_ALL, WNOHANG | WNOWAIT) does, in a time that on average does not grow with the
 * number of tasks. `signalled` is the sender of the last SIGCHLD, or 0.
 */
int traced_tasks_peek(struct traced_tasks *tasks, pid_t signalled, siginfo_t *info);
