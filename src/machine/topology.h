/* Which CPUs share a core, a cache, a die, a socket or a memory node. */
#pragma once

#include "machine/machine.h"

/* Cores and sockets are numbered from 0 over the whole machine; node is the kernel's id. */
struct cpu_place {
	int cpu, core, socket, node;
};

struct topology {
	struct cpu_place *cpus; /* the online ones, ascending */
	size_t cpu_count;
};

const struct topology *machine_topology(struct machine *machine);
