/* Which CPUs share a core, a cache, a die, a socket or a memory node. */
#pragma once

#include "machine/machine.h"

#define NODE_FOLDER "/sys/devices/system/node"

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

struct division {
	struct cpulist *domains; /* each in natural order: core by core, siblings adjacent */
	size_t count;
	int *domain_of; /* for each of topology.cpus; -1 for one that is in no memory node */
};

/* Cores and sockets are numbered from 0 over the whole machine; node is the kernel's id or -1. */
struct cpu_place {
	int cpu, core, socket, node;
};

struct topology {
	struct cpu_place *cpus; /* the online ones, ascending */
	size_t cpu_count;
	bool guessed;                   /* then GUESSED_TOPOLOGY is the note to give */
	struct division levels[LEVELS]; /* read on demand by machine_division() */
};

#define GUESSED_TOPOLOGY \
	"the kernel does not say where every CPU is: those are taken as whole cores of one socket"

const struct topology *machine_topology(struct machine *machine);
const struct division *machine_division(struct machine *machine, enum level level);
/* NULL if the CPU is not online. */
const struct cpu_place *machine_place(struct machine *machine, int cpu);
/* As the kernel lists them, which may be with offline ones. */
struct cpulist machine_node_cpus(struct machine *machine, int node);
/* The numbers of a CPU's folders cache/indexN, which run from the first level to the last. */
struct cpulist machine_cache_indexes(struct machine *machine, int cpu);
/* "N", "S0", "M3". */
const char *domain_name(struct arena *arena, enum level level, size_t number);
