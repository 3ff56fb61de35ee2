/* Groups the online CPUs into domains at each level, from the topology files in sysfs. */
#include "machine/topology.h"

#include <stdlib.h>
#include <string.h>

#include "sys/files.h"

enum { UNKNOWN = -1 };

struct keyed_cpu {
	int64_t key;
	int core;
	size_t index;
};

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

static int64_t within_socket(const struct cpu_place *place, long id)
{
	return (int64_t)place->socket << 32 | (uint32_t)id;
}

static int64_t socket_key(struct machine *machine, const struct cpu_place *place)
{
	long id = read_cpu_file(machine, place->cpu, "topology/physical_package_id");

	if (id < 0)
		id = first_sibling(machine, place->cpu, "core_siblings");
	machine->topology->guessed |= id < 0;
	return MAX(id, 0);
}

/* core_id comes last because some processors repeat it within a socket. */
static int64_t core_key(struct machine *machine, const struct cpu_place *place)
{
	long id = first_sibling(machine, place->cpu, "thread_siblings");

	if (id < 0)
		id = first_sibling(machine, place->cpu, "core_cpus");
	if (id < 0)
		id = read_cpu_file(machine, place->cpu, "topology/core_id");
	if (id >= 0)
		return within_socket(place, id);
	machine->topology->guessed = true;
	return within_socket(place, MAX_CPUS + place->cpu);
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
static int64_t cache_key(struct machine *machine, const struct cpu_place *place)
{
	const struct cpulist indexes = machine_cache_indexes(machine, place->cpu);
	const int last = indexes.count ? indexes.ids[indexes.count - 1] : 0;

	return within_socket(place, first_of(machine_cache_sharers(machine, place->cpu, last)));
}

/* CPUs with equal keys form a domain, and domains are numbered in the order of their keys. */
static int64_t domain_key(struct machine *machine, enum level level, const struct cpu_place *place)
{
	switch (level) {
	case LEVEL_SOCKET:
		return place->socket == UNKNOWN ? socket_key(machine, place) : place->socket;
	case LEVEL_DIE:
		return within_socket(place, read_cpu_file(machine, place->cpu, "topology/die_id"));
	case LEVEL_CACHE:
		return cache_key(machine, place);
	case LEVEL_MEMORY:
		return place->node;
	case LEVEL_CORE:
		return core_key(machine, place);
	default:
		return 0;
	}
}

static int compare_keyed(const void *left, const void *right)
{
	const struct keyed_cpu *a = left, *b = right;

	return COMPARE(a->key, b->key) ?: COMPARE(a->core, b->core) ?: COMPARE(a->index, b->index);
}

static struct division divide(struct machine *machine, enum level level)
{
	const struct cpu_place *cpus = machine->topology->cpus;
	const size_t count = machine->topology->cpu_count;
	struct keyed_cpu *order = ARENA_NEW(machine->arena, struct keyed_cpu, count);
	struct division division = {.domain_of = ARENA_NEW(machine->arena, int, count)};

	for (size_t i = 0; i < count; i++)
		order[i] =
			(struct keyed_cpu){domain_key(machine, level, &cpus[i]), cpus[i].core, i};
	qsort(order, count, sizeof *order, compare_keyed);
	for (size_t i = 0; i < count; i++) {
		division.domain_of[order[i].index] = UNKNOWN;
		if (order[i].key == UNKNOWN)
			continue;
		if (!division.count || order[i].key != order[i - 1].key)
			(void)ARENA_PUSH(machine->arena, division.domains, division.count);
		cpulist_add(machine->arena, &division.domains[division.count - 1],
		            cpus[order[i].index].cpu);
		division.domain_of[order[i].index] = (int)division.count - 1;
	}
	return division;
}

struct cpulist machine_node_cpus(struct machine *machine, int node)
{
	return machine_read_sharers(machine,
	                            arena_format(machine->arena, NODE_FOLDER "/node%d", node),
	                            "cpulist", "cpumap");
}

/* A kernel built without NUMA lists no nodes, and has all CPUs in node 0. */
static void place_in_nodes(struct machine *machine, struct topology *topology)
{
	const struct cpulist nodes = machine_numbered(machine, NODE_FOLDER, "node");

	for (size_t i = 0; i < topology->cpu_count; i++)
		topology->cpus[i].node = nodes.count ? UNKNOWN : 0;
	for (size_t n = 0; n < nodes.count; n++) {
		const struct cpulist cpus = machine_node_cpus(machine, nodes.ids[n]);

		for (size_t i = 0; i < cpus.count; i++) {
			const size_t index = cpulist_find(machine_online(machine), cpus.ids[i]);

			if (index != NO_INDEX)
				topology->cpus[index].node = nodes.ids[n];
		}
	}
}

const struct topology *machine_topology(struct machine *machine)
{
	if (machine->topology)
		return machine->topology;

	const struct cpulist *online = machine_online(machine);
	struct topology *topology = ARENA_NEW(machine->arena, struct topology, 1);

	machine->topology = topology;
	topology->cpu_count = online->count;
	topology->cpus = ARENA_NEW(machine->arena, struct cpu_place, online->count);
	for (size_t i = 0; i < online->count; i++)
		topology->cpus[i] = (struct cpu_place){.cpu = online->ids[i], .socket = UNKNOWN};

	/* This division is not kept: natural order needs the cores, which are not known yet. */
	const struct division sockets = divide(machine, LEVEL_SOCKET);

	for (size_t i = 0; i < online->count; i++)
		topology->cpus[i].socket = sockets.domain_of[i];
	topology->levels[LEVEL_CORE] = divide(machine, LEVEL_CORE);
	for (size_t i = 0; i < online->count; i++)
		topology->cpus[i].core = topology->levels[LEVEL_CORE].domain_of[i];
	place_in_nodes(machine, topology);
	return topology;
}

const struct division *machine_division(struct machine *machine, enum level level)
{
	if (!machine_topology(machine)->levels[level].domain_of)
		machine->topology->levels[level] = divide(machine, level);
	return &machine->topology->levels[level];
}

const struct cpu_place *machine_place(struct machine *machine, int cpu)
{
	const size_t index = cpulist_find(machine_online(machine), cpu);

	return index == NO_INDEX ? NULL : &machine_topology(machine)->cpus[index];
}

const char *domain_name(struct arena *arena, enum level level, size_t number)
{
	if (level == LEVEL_MACHINE)
		return "N";
	return arena_format(arena, "%c%zu", LEVEL_LETTERS[level], number);
}
