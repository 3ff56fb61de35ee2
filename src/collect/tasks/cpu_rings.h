/* A ring buffer for each CPU, which all events on that CPU can share. */
#pragma once

#include "counter/rings.h"
#include "machine/cpulist.h"

/* Set rings.fd to -1 and zero the rest, so that closing is safe. */
struct cpu_rings {
	struct rings rings;
	struct cpulist cpus;
	int *owners; /* events on pcount itself, which outlives every task; one for each CPU */
	size_t owner_count;
};

/*
 * `bytes` is the size of each, and a power of two. The `fd` of `use` is ignored. It fails with
 * ENOMEM if that much cannot be locked.
 */
int cpu_rings_open(struct cpu_rings *all, struct arena *arena, const struct cpulist *cpus,
                   size_t bytes, struct ring_use use);
/* Sends the records of an event on that CPU to its ring. */
int cpu_rings_attach(const struct cpu_rings *all, int fd, int cpu);
void cpu_rings_close(struct cpu_rings *all);
