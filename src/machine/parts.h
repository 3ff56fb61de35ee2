/* The machine's types of core, its caches and its memory nodes. */
#pragma once

#include "machine/machine.h"

struct named_cpus {
	const char *name;
	struct cpulist cpus;
};

struct core_types {
	struct named_cpus *items;
	size_t count;
	size_t *type_of; /* for each online CPU */
};

/* All the caches of one level, type and size. A number that sysfs lacks is 0. */
struct cache_kind {
	const char *name; /* "L1d", "L3" */
	long kib, line_bytes, ways;
	struct cpulist *instances; /* the CPUs that share each */
	size_t instance_count;
};

struct cache_kinds {
	struct cache_kind *items; /* by level */
	size_t count;
};

struct memory_node {
	int id;
	long kib;
	struct cpulist cpus;
	long *distances; /* to each node in turn, where 10 is local */
	size_t distance_count;
};

struct memory_nodes {
	struct memory_node *items;
	size_t count;
};

struct core_types machine_core_types(struct machine *machine);
/* The domains of a hybrid machine: P is its fastest type of core, and E the others. */
#define CORE_DOMAINS "PE"
/* The CPUs of one of those, in natural order; none if the machine is not hybrid. */
struct cpulist machine_core_domain(struct machine *machine, char letter);
struct cache_kinds machine_caches(struct machine *machine);
struct memory_nodes machine_memory(struct machine *machine);
