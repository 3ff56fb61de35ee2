/* -C: which CPU each thread of the command gets. Does nothing if the list is empty. */
#pragma once

#include "collect/collector.h"

enum { NOT_PINNED = -1 };

struct pinning {
	const struct watch *watch;
	pid_t command;
	size_t thread_count; /* since the last exec */
	size_t strays;       /* threads that did not end on their CPU */
};

/* With one CPU, inheritance does it all. */
bool pinning_needs_tracer(const struct pinning *pinning);
/* In the child, before exec. */
void pinning_prepare(const struct pinning *pinning);
/* For the command's first thread, again if another takes its place by exec. Gives its CPU. */
int pinning_start(struct pinning *pinning, pid_t command);
/* Confines a task that has not run yet. Gives its CPU, or NOT_PINNED if it is a process. */
int pinning_place(struct pinning *pinning, pid_t parent, pid_t child);
/* As a thread ends. */
void pinning_check(struct pinning *pinning, pid_t thread, int cpu);
void pinning_finish(const struct pinning *pinning, struct result *result);
