/* Groups the online CPUs into domains at each level, from the topology files in sysfs. */
#include "machine/topology.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "sys/files.h"

enum { UNKNOWN = -1 };

struct keyed_cpu {
	int64_t key, core;
	size_t index;
};

static const int64_t *keys_of(struct machine *machine, enum level level);

static long read_cpu_file(const struct machine *machine, int cpu, const char *file)
{
	return sys_read_long(UNKNOWN, machine->root, CPU_FOLDER "/cpu%d/%s", cpu, file);
}

/* The first CPU of a set identifies the whole set. */
static long first_of(struct cpulist cpus)
{
	return cpus.count ? cpus.ids[0] : UNKNOWN;
}

static long first_sibling(struct machine *machine, int cpu, const char *mask)
{
	struct arena *arena = machine->arena;

	return first_of(machine_read_sharers(machine,
	                                     arena_format(arena, CPU_FOLDER "/cpu%d/topology", cpu),
	                                     arena_format(arena, "%s_list", mask), mask));
}

static long socket_id(struct machine *machine, int cpu)
{
	long id = read_cpu_file(machine, cpu, "topology/physical_package_id");

	if (id < 0)
		id = first_sibling(machine, cpu, "core_siblings");
	machine->topology_is_guessed |= id < 0;
	return MAX(id, 0);
}

/* The file core_id is tried last, because some processors repeat its number within a socket. */
static long core_id(struct machine *machine, int cpu)
{
	long id = first_sibling(machine, cpu, "thread_siblings");

	if (id < 0)
		id = first_sibling(machine, cpu, "core_cpus");
	if (id < 0)
		id = read_cpu_file(machine, cpu, "topology/core_id");
	machine->topology_is_guessed |= id < 0;
	return id < 0 ? MAX_CPUS + cpu : id;
}

struct cpulist machine_cache_indexes(struct machine *machine, int cpu)
{
	return machine_numbered(
		machine, arena_format(machine->arena, CPU_FOLDER "/cpu%d/cache", cpu), "index");
}

struct cpulist machine_cache_sharers(struct machine *machine, int cpu, int index)
{
	return machine_read_sharers(
		machine,
		arena_format(machine->arena, CPU_FOLDER "/cpu%d/cache/index%d", cpu, index),
		"shared_cpu_list", "shared_cpu_map");
}

/* If no caches are listed, each socket is one domain. */
static long cache_id(struct machine *machine, int cpu)
{
	const struct cpulist indexes = machine_cache_indexes(machine, cpu);
	const int last = indexes.count ? indexes.ids[indexes.count - 1] : 0;

	return first_of(machine_cache_sharers(machine, cpu, last));
}

struct cpulist machine_node_cpus(struct machine *machine, int node)
{
	return machine_read_sharers(machine,
	                            arena_format(machine->arena, NODE_FOLDER "/node%d", node),
	                            "cpulist", "cpumap");
}

/* A kernel built without NUMA lists no nodes, and has all CPUs in node 0. */
static void read_nodes(struct machine *machine, int64_t *node_of)
{
	const struct cpulist *online = machine_online(machine);
	const struct cpulist nodes = machine_numbered(machine, NODE_FOLDER, "node");

	for (size_t i = 0; i < online->count; i++)
		node_of[i] = nodes.count ? UNKNOWN : 0;
	for (size_t n = 0; n < nodes.count; n++) {
		const struct cpulist cpus = machine_node_cpus(machine, nodes.ids[n]);

		for (size_t i = 0; i < cpus.count; i++)
			if (cpulist_find(online, cpus.ids[i]) != NO_INDEX)
				node_of[cpulist_find(online, cpus.ids[i])] = nodes.ids[n];
	}
}

/* Dies, caches and cores have the socket in the upper half of their keys. */
static int64_t read_key(struct machine *machine, enum level level, size_t index)
{
	const int cpu = machine_online(machine)->ids[index];

	if (level == LEVEL_SOCKET)
		return socket_id(machine, cpu);

	const long id = level == LEVEL_DIE
	                        ? read_cpu_file(machine, cpu, "topology/die_id")
	                        : (level == LEVEL_CACHE ? cache_id : core_id)(machine, cpu);

	return (keys_of(machine, LEVEL_SOCKET)[index] & INT32_MAX) << 32 | (uint32_t)id;
}

/* CPUs with equal keys form a domain. */
static const int64_t *keys_of(struct machine *machine, enum level level)
{
	const size_t count = machine_online(machine)->count;
	struct division *division = &machine->divisions[level];

	if (division->key_of)
		return division->key_of;
	division->key_of = ARENA_NEW(machine->arena, int64_t, count);
	if (level == LEVEL_MEMORY)
		read_nodes(machine, division->key_of);
	else if (level != LEVEL_MACHINE)
		for (size_t i = 0; i < count; i++)
			division->key_of[i] = read_key(machine, level, i);
	return division->key_of;
}

static int compare_keyed(const void *left, const void *right)
{
	const struct keyed_cpu *a = left, *b = right;

	return COMPARE(a->key, b->key) ?: COMPARE(a->core, b->core) ?: COMPARE(a->index, b->index);
}

static void divide(struct machine *machine, enum level level, struct division *division)
{
	const struct cpulist *online = machine_online(machine);
	struct keyed_cpu *order = ARENA_NEW(machine->arena, struct keyed_cpu, online->count);

	for (size_t i = 0; i < online->count; i++)
		order[i] = (struct keyed_cpu){keys_of(machine, level)[i],
		                              keys_of(machine, LEVEL_CORE)[i], i};
	qsort(order, online->count, sizeof *order, compare_keyed);
	division->domain_of = ARENA_NEW(machine->arena, int, online->count);
	for (size_t i = 0; i < online->count; i++) {
		division->domain_of[order[i].index] = UNKNOWN;
		if (order[i].key == UNKNOWN)
			continue;
		if (!division->count || order[i].key != order[i - 1].key)
			(void)ARENA_PUSH(machine->arena, division->domains, division->count);
		cpulist_add(machine->arena, &division->domains[division->count - 1],
		            online->ids[order[i].index]);
		division->domain_of[order[i].index] = (int)division->count - 1;
	}
}

const struct division *machine_division(struct machine *machine, enum level level)
{
	if (!machine->divisions)
		machine->divisions = ARENA_NEW(machine->arena, struct division, LEVELS);
	if (!machine->divisions[level].domain_of)
		divide(machine, level, &machine->divisions[level]);
	return &machine->divisions[level];
}

int machine_domain_of(struct machine *machine, enum level level, int cpu)
{
	const size_t index = cpulist_find(machine_online(machine), cpu);

	assert(index != NO_INDEX);
	return machine_division(machine, level)->domain_of[index];
}

const char *domain_name(struct arena *arena, enum level level, size_t number)
{
	if (level == LEVEL_MACHINE)
		return "N";
	return arena_format(arena, "%c%zu", LEVEL_LETTERS[level], number);
}
