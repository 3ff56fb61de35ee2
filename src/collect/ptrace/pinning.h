/* -C: pins each thread of the command to its own CPU. Does nothing if the CPU list is empty. */
#pragma once

#include "collect/ptrace/tracer.h"

enum { NOT_PINNED = -1 };

struct pinning {
	const struct trace_options *options;
	pid_t command;
	size_t thread_count; /* since the last exec */
	size_t strays;       /* threads whose affinity had changed when they exited */
};

/* With a single CPU no tracer is needed, because new threads inherit the affinity. */
bool pinning_needs_tracer(const struct pinning *pinning);
/* A collector's prepare_child. */
void pinning_prepare(const struct pinning *pinning);
/* Pins the main thread and returns its CPU. Call again if another thread replaces it by exec. */
int pinning_start(struct pinning *pinning, pid_t command);
/* Sets the affinity of a new task before it runs. Returns its CPU, or NOT_PINNED for a process. */
int pinning_place(struct pinning *pinning, pid_t parent, pid_t child);
/* Call when a thread exits, to check that it is still on its CPU. */
void pinning_check(struct pinning *pinning, pid_t thread, int cpu);
void pinning_finish(const struct pinning *pinning, struct result *result);
