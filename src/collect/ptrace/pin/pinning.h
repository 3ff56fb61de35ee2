/* -C: pins each thread of the command to its own CPU. Does nothing if the CPU list is empty. */
#pragma once

#include "collect/ptrace/pin/pinned_counters.h"
#include "collect/ptrace/pin/runtime.h"

/* Set `pass`, `list`, `tasks` and `counters`, and zero the rest. */
struct pinning {
	struct pass *pass;
	struct cpulist list; /* as it was given */
	struct traced_tasks *tasks;
	struct pinned_counters counters;
	struct cpulist sorted;          /* the CPUs of the list */
	struct place_occupants *places; /* one for each position in the list */
	struct cpu_load *loads;         /* one for each of `sorted` */
	struct thread_load *first_threads;
	uint64_t unpinned_ns;  /* the CPU time of threads that had the whole list */
	size_t strays;         /* threads whose affinity had changed when they exited */
	const char *scheduler; /* the runtime for which threads were left unpinned, or NULL */

	/* Since the last exec: */
	struct runtime runtime;
	size_t thread_count, placed_count;
	bool may_read_affinity, has_team;
	bool first_thread_waits; /* it is pinned when the second thread is */
};

/* With a single CPU no tracer is needed, because new threads inherit the affinity. */
bool pinning_needs_tracer(const struct pinning *pinning);
/* A collector's prepare_child. */
void pinning_prepare(const struct pinning *pinning);
/* Call when the tracer has attached to the command. */
void pinning_start(struct pinning *pinning, struct traced_task *command);
void pinning_exec(struct pinning *pinning, struct traced_task *task);
/* Sets the affinity of a new task before it runs, and decides which counters it needs. */
void pinning_place(struct pinning *pinning, struct traced_task *parent, struct traced_task *child);

/* Call when a thread exits, to check that it is still on its CPU and to see how busy it was. */
void pinning_exiting(struct pinning *pinning, struct traced_task *task);
void pinning_finish(const struct pinning *pinning);
