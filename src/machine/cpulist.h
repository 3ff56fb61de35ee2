/* CPUs by the kernel's ids, in an order that may matter. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/arena.h"

/* Bounds both an id and the length of a list. The kernel's own limit is 8192. */
enum { MAX_CPUS = 65536 };

struct cpulist {
	int *ids;
	size_t count;
};

/* The kernel's syntax: "0,2,4-6". An empty text is an empty list. */
int cpulist_parse(struct arena *arena, const char *text, struct cpulist *list);
/* The same syntax, in the list's order; three or more ids in a row become a range. */
char *cpulist_format(struct arena *arena, const struct cpulist *list);
void cpulist_add(struct arena *arena, struct cpulist *list, int cpu);
bool cpulist_has(const struct cpulist *list, int cpu);
/* Ascending, and each id once. */
struct cpulist cpulist_sorted(struct arena *arena, const struct cpulist *list);
/* The position of a CPU in an ascending list, or NO_INDEX. */
size_t cpulist_find(const struct cpulist *ascending, int cpu);
/* Those of the list that are also in an ascending one. */
struct cpulist cpulist_within(struct arena *arena, const struct cpulist *list,
                              const struct cpulist *ascending);

/* Confines a thread (0: the caller) to these CPUs. */
int cpulist_pin(const struct cpulist *list, pid_t thread);
/* The CPUs that a thread may use, ascending; empty if the kernel will not say. */
struct cpulist cpulist_of_thread(struct arena *arena, pid_t thread);
