/* Lists of CPU IDs. They keep their order, which matters for pinning. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/arena.h"

/* Limits both a CPU's ID and the length of a list. The kernel's own limit is 8192. */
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
/* Returns a sorted copy with no duplicates. */
struct cpulist cpulist_sorted(struct arena *arena, const struct cpulist *list);
/* The position of a CPU in an ascending list, or NO_INDEX. */
size_t cpulist_find(const struct cpulist *ascending, int cpu);
/* The CPUs of `list` that are also in `ascending`, in the order of `list`. */
struct cpulist cpulist_within(struct arena *arena, const struct cpulist *list,
                              const struct cpulist *ascending);

/* Sets a thread's affinity to these CPUs. Thread 0 is the caller. */
int cpulist_pin(const struct cpulist *list, pid_t thread);
/* A thread's affinity, ascending, or an empty list if it cannot be read. */
struct cpulist cpulist_of_thread(struct arena *arena, pid_t thread);
