/* CPUs by the kernel's ids, in an order that may matter. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/arena.h"

struct cpulist {
	int *ids;
	size_t count;
};

/* The kernel's syntax: "0,2,4-6". An empty text is an empty list. */
int cpulist_parse(struct arena *arena, const char *text, struct cpulist *list);
char *cpulist_format(struct arena *arena, const struct cpulist *list);
bool cpulist_has(const struct cpulist *list, int cpu);
/* Confines a thread (0: the caller) to these CPUs. */
int cpulist_pin(const struct cpulist *list, pid_t thread);
