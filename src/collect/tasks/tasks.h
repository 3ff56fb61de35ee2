/*
 * The collector that finds each thread's own counts. The kernel sends a PERF_RECORD_READ for an
 * inherited counter when its thread exits. What is left of the total belongs to the roots, which
 * are the threads that the counters were opened on.
 */
#pragma once

#include "base/number_map.h"
#include "collect/tasks/records.h"
#include "counter/scaler.h"

struct task {
	pid_t id;
	char name[16];
	struct task *leader; /* of its process */
	struct task *root;
	pid_t parent_id;             /* the process that started it; 0 if unknown */
	struct strings *arguments;   /* of a leader, and shared with its forks; may be NULL */
	bool has_parent;             /* if not, `leader` and `root` are guesses */
	uint64_t start_ns, end_ns;   /* by pass_counted_ns() */
	struct scaled_count *counts; /* once it is done, if they are known */
	bool includes_descendants;   /* its counts include descendants that sent no record */

	/* These are valid only until the task is done. */
	struct arena scratch;
	uint64_t *words; /* its exit records so far, in the shape of a snapshot */
	size_t record_count;
	struct thread_counters *own; /* its counters, where the kernel sends no exit records */
	void *extra;                 /* for use by on_done */
};

struct tasks_options {
	unsigned row_kinds; /* a bit for ROW_THREAD, and one for ROW_PROCESS */
	bool descendants;   /* new threads and children are counted too */
	bool exit_records;  /* the kernel can send them for this plan */
	bool live_rows;     /* the roots get rows in the intervals */
};

struct tasks {
	struct collector collector;
	struct tasks_options options;
	struct arena *arena;
	const struct counters *counters;
	struct records *records;
	struct ring_losses rings; /* of all that tell of tasks */
	/* If set, it is called as each task exits, and at the end for the others, roots last. */
	void (*on_done)(void *context, struct task *task, uint64_t time_ns);
	void *context;
	/* If set, it is called without delay for the leader of each process that calls exec. */
	void (*on_exec)(struct collector *self, struct task *task, uint64_t time_ns);
	struct collector *exec_collector;

	struct scaler *scaler;
	struct task **all; /* the roots, one for each unit, and then the others as they started */
	size_t count, root_count;
	struct number_map living; /* by id */
	struct exit_ring *exit_rings;
	size_t exit_ring_count, exit_ring_bytes;
	size_t *records_due;     /* for each unit, how many records an exiting task sends */
	size_t roots_with_rings; /* the others got no rings for exit records */
	uint64_t *reported;      /* the sum of the finished tasks' words */
	struct perf_fds dummies;
	bool is_stopped; /* the profiler may drain the stream again after that */
};

/* Sets pass->tasks. */
void tasks_add(struct pass *pass, struct tasks_options options);
/* Gives the processes their arguments. Add it after the tasks. */
void arguments_add(struct pass *pass);
/* The living task of that id, or a new one if there is none. */
struct task *tasks_find(struct tasks *tasks, pid_t id);
/* The same for the task of a record. `root` is taken for its parent if that is not known. */
struct task *tasks_find_descendant(struct tasks *tasks, struct task_ids ids,
                                   const struct task *root);
/* `words` is its last snapshot, or NULL if its counts are not known. */
void tasks_finish(struct tasks *tasks, struct task *task, const uint64_t *words, uint64_t time_ns);
/* Called by the tracer to give a new task its own counters. */
void tasks_give_counters(struct pass *pass, pid_t id);

/* exit_records.c */
/* Whether this kernel sends exit records for the plan's events. */
bool kernel_sends_exit_records(const struct plan *plan);
/* The collector's `adjust` and `enable`. */
void exit_records_adjust(struct collector *self, const struct scheduled_counter *counter,
                         struct perf_event_attr *attr);
int exit_records_follow(struct collector *self);
/* Takes a PERF_RECORD_READ. */
void exit_records_apply(struct tasks *tasks, const struct record *record);
