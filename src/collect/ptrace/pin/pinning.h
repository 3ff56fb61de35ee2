/* -C: pins each thread of the command to its own CPU. Does nothing if the CPU list is empty. */
#pragma once

#include "collect/ptrace/pin/pinned_counters.h"
#include "collect/ptrace/pin/runtime.h"
#include "collect/ptrace/traced_tasks.h"
#include "collect/ptrace/tracer.h"

struct pinning {
	const struct trace_options *options;
	struct traced_tasks *tasks;
	struct pinned_counters *counters;
	pid_t command;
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
/* Sets the affinity of a new task before it runs. */
void pinning_place(struct pinning *pinning, struct traced_task *parent, struct traced_task *child);
/* Whether counters for its present CPU will see all that the task does. */
bool pinning_is_final(const struct pinning *pinning, const struct traced_task *task);
/* Call when a thread exits, to check that it is still on its CPU and to see how busy it was. */
void pinning_exiting(struct pinning *pinning, struct traced_task *task);
void pinning_finish(const struct pinning *pinning, struct result *result);
