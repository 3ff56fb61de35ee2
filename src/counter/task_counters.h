/*
 * Opens a copy of the counters on each new thread, and enables and reads them all as one. This
 * replaces `inherit` on kernels that send no PERF_RECORD_READ when a thread exits.
 */
#pragma once

#include "counter/counters.h"

struct thread_counters {
	struct counters counters;
	struct thread_counters *next, **link;
};

/* Set `first` and zero the rest. With no threads added, each call just acts on `first`. */
struct task_counters {
	struct counters *first;
	struct thread_counters *threads;
	bool on;
	bool lost_threads; /* a thread could not be given counters */

	struct arena arena;
	uint64_t *exited_sum, *words;
};

/* Gives a thread that has not run yet counters like those of `sites`. NULL if that fails. */
struct thread_counters *task_counters_add(struct task_counters *all, struct sites sites,
                                          pid_t thread);
/*
 * Closes a thread's counters, whose counts stay in the sum. Returns their last snapshot, which is
 * valid until the next call.
 */
const uint64_t *task_counters_remove(struct task_counters *all, struct thread_counters *own);

void task_counters_switch(struct task_counters *all, bool on);
void task_counters_switch_turn(struct task_counters *all, bool on);
int task_counters_read(struct task_counters *all, uint64_t *snapshot);
/* Closes the added threads' counters, but not `first`. */
void task_counters_close(struct task_counters *all);
