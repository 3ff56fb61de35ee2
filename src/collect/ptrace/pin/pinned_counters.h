/*
 * Under -C the counters are bound to CPUs and inherited, so each new thread gets a copy for every
 * CPU of the list. With a long list, that costs threads times CPUs. But a pinned thread needs only
 * the counters of its own CPU.
 *
 * So when the command's first new task is a pinned thread, the inherited counters are closed, and
 * from then on each pinned thread gets counters for one CPU. Any other task gets inherited
 * counters for the whole list again.
 */
#pragma once

#include "collect/collector.h"
#include "collect/ptrace/traced_tasks.h"

/* Set `pass` and `may_begin`, and zero the rest. */
struct pinned_counters {
	struct pass *pass;
	bool may_begin; /* only the first thread has the inherited counters so far */
	size_t one_cpu_count, most_one_cpu, whole_list_count;
	size_t new_tasks; /* those that got counters at their first stop */
	struct exiting_thread *exiting;
	size_t exiting_count;
};

/* Call at the parent's stop. `stays_pinned` is false unless both will keep the CPUs they have. */
void pinned_counters_clone(struct pinned_counters *all, struct traced_task *parent,
                           struct traced_task *child, bool stays_pinned);
void pinned_counters_first_stop(struct pinned_counters *all, struct traced_task *task);
/* Call before a thread may leave its CPU. */
void pinned_counters_widen(struct pinned_counters *all, struct traced_task *task);
void pinned_counters_exiting(struct pinned_counters *all, struct traced_task *task);
/* Marks the counts if a task ran where it had no counters, or had none at all. */
void pinned_counters_finish(const struct pinned_counters *all);
