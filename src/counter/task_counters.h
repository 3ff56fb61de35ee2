/*
 * Opens a copy of the counters on each new thread, and enables and reads them all as one. This
 * replaces `inherit` on kernels that send no PERF_RECORD_READ when a thread exits, and for the
 * threads that -C pins.
 */
#pragma once

#include "counter/counters.h"

struct thread_counters {
	struct counters counters;
	size_t *offsets; /* of each of its groups in the snapshot of `first` */
	bool has_fewer_cpus;
	struct thread_counters *next, **link;
};

struct counters_sum {
	uint64_t *words;
	uint64_t enabled_ns;   /* how long the tasks ran, on any CPU */
	uint64_t elsewhere_ns; /* how long they ran on a CPU that only `first` had */
};

/* Set `first` and zero the rest. With no threads added, each call just acts on `first`. */
struct task_counters {
	struct counters *first; /* those that were opened on the target at the start */
	struct thread_counters *threads;
	bool on;
	bool lost_threads; /* a thread could not be given counters */
	bool read_failed;  /* a pinned group lost its counters */

	struct counters_sum sum; /* at the last reading */

	struct arena arena;
	struct counters_sum closed; /* the last readings of those that have been closed */
	bool first_is_closed;
	uint64_t *words; /* room for one reading; NULL until a thread is added */
};

/* Gives a thread counters like those of `first`, on the CPUs of `sites`. NULL if that fails. */
struct thread_counters *task_counters_add(struct task_counters *all, struct sites sites,
                                          pid_t thread);
/*
 * Closes a thread's counters, whose counts stay in the sum. Returns their last snapshot, which is
 * valid until the next call.
 */
const uint64_t *task_counters_remove(struct task_counters *all, struct thread_counters *own);
/* The same for `first` and all that inherited it. Call it after task_counters_add(). */
void task_counters_close_first(struct task_counters *all);

void task_counters_switch(struct task_counters *all, bool on);
void task_counters_switch_turn(struct task_counters *all, bool on);
void task_counters_read(struct task_counters *all, uint64_t *snapshot);
/* Closes the added threads' counters, but not `first`. */
void task_counters_close(struct task_counters *all);
