/* Which CPUs share a core, a cache, a die, a socket or a memory node. */
#pragma once

#include "machine/machine.h"

/* The ways to divide a machine. A domain is one part of such a division. */
enum level {
	LEVEL_MACHINE,
	LEVEL_SOCKET,
	LEVEL_DIE,
	LEVEL_CACHE, /* the last level */
	LEVEL_MEMORY,
	LEVEL_CORE,
	LEVELS
};

/* The letters of the levels that CPU expressions can name. */
#define LEVEL_LETTERS "NSDCM"

struct domain {
	struct cpulist cpus; /* online ones in natural order: core by core, siblings adjacent */
	int id;              /* of a memory node, the kernel's; else the domain's number */
};

struct division {
	struct domain *domains;
	size_t count;
};

/* Cores and sockets are numbered from 0 over the whole machine; node is the kernel's id. */
struct cpu_place {
	int cpu, core, socket, node;
};

struct topology {
	struct cpu_place *cpus; /* the online ones, ascending */
	size_t cpu_count;
	struct division levels[LEVELS]; /* each holds every online CPU once */
	bool guessed; /* the kernel does not say which CPUs share a core or a socket */
};

const struct topology *machine_topology(struct machine *machine);
/* NULL if the CPU is not online. */
const struct cpu_place *topology_place(const struct topology *topology, int cpu);
/* "N", "S0", "M3". */
const char *domain_name(struct arena *arena, enum level level, size_t number);
