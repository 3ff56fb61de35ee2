/* Which CPUs share a core, a cache, a die, a socket or a memory node. */
#pragma once

#include "machine/machine.h"

#define NODE_FOLDER "/sys/devices/system/node"

/* Each level divides the CPUs into domains, such as sockets or cores. */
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

/* The domains of one level. The last two arrays have an item for each online CPU. */
struct division {
	struct cpulist *domains; /* each in natural order: core by core, siblings adjacent */
	size_t count;
	int *domain_of;  /* -1 for a CPU that is in no memory node */
	int64_t *key_of; /* it orders the domains; for memory, it is the kernel's node or -1 */
};

#define GUESSED_TOPOLOGY \
	"the kernel does not say where some CPUs are, so each is taken as a core of one socket"

const struct division *machine_division(struct machine *machine, enum level level);
/* The number of an online CPU's domain, counted over the whole machine. */
int machine_domain_of(struct machine *machine, enum level level, int cpu);
/* A node's CPUs as the kernel lists them, which may include offline ones. */
struct cpulist machine_node_cpus(struct machine *machine, int node);
/* The N of each of a CPU's cache/indexN folders, from the first level to the last. */
struct cpulist machine_cache_indexes(struct machine *machine, int cpu);
/* The CPUs that share one of those caches, which may include offline ones. It may be empty. */
struct cpulist machine_cache_sharers(struct machine *machine, int cpu, int index);
/* "N", "S0", "M3". */
const char *domain_name(struct arena *arena, enum level level, size_t number);

/*
 * Resolves one of LIKWID's CPU expressions: 0,2,4-6, S0:0-2, S0:0@S1:0, E:N:4:1:2 or S:scatter.
 * `usable` is machine_allowed() for pinning and machine_online() for counting. Any other CPU ID is
 * an error, and domains hold only usable CPUs. The result is never empty, and may repeat a CPU.
 */
int cpuexpr_resolve(struct machine *machine, const char *text, const struct cpulist *usable,
                    struct cpulist *cpus);
