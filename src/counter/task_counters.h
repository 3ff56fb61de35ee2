/*
 * Counters, and copies of them on later threads, switched and read as one. It does by hand what
 * sites.inherit leaves to the kernel, for kernels that cannot say what each thread counted.
 */
#pragma once

#include "counter/counters.h"

struct thread_counters {
	struct counters counters;
	struct thread_counters *next, **link;
};

/* Set `first`, and leave the rest zero. With no heirs, each call is that of its counters. */
struct task_counters {
	struct counters *first;
	struct thread_counters *threads;
	bool on;
	bool lost_threads; /* a thread could not be given counters */

	struct arena arena;
	uint64_t *retired, *words;
};

/* Gives a thread that has not run yet counters like those of `sites`. NULL if that fails. */
struct thread_counters *task_counters_add(struct task_counters *all, struct sites sites,
                                          pid_t thread);
/* Closes them, and keeps their counts in the sum. Gives them as a snapshot, until the next call. */
const uint64_t *task_counters_remove(struct task_counters *all, struct thread_counters *own);

void task_counters_switch(struct task_counters *all, bool on);
void task_counters_end_turn(struct task_counters *all);
void task_counters_next_turn(struct task_counters *all);
int task_counters_read(struct task_counters *all, uint64_t *snapshot);
/* Closes the heirs only. */
void task_counters_close(struct task_counters *all);
