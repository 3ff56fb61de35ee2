/* Reads the core types, caches and memory nodes from sysfs. */
#include "machine/parts.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "machine/topology.h"
#include "sys/files.h"

/* Intel's hybrid processors have a PMU for each type of core, which lists its CPUs. */
static const struct {
	const char *pmu, *name;
} hybrid_types[] = {
	{"cpu_core", "performance"}, {"cpu_atom", "efficiency"}, {"cpu_lowpower", "low-power"}};

static const char *core_type_name(struct machine *machine, const struct cpulist *hybrid, int cpu)
{
	for (size_t i = 0; i < LENGTH(hybrid_types); i++)
		if (cpulist_find(&hybrid[i], cpu) != NO_INDEX)
			return hybrid_types[i].name;

	const uint32_t midr = machine_midr(machine, cpu);

	if (midr)
		return midr_name(machine->arena, midr);

	const long khz =
		sys_read_long(0, machine->root, CPU_FOLDER "/cpu%d/cpufreq/base_frequency", cpu);

	return khz ? arena_format(machine->arena, "%ld MHz base clock", khz / 1000) : "unknown";
}

static struct core_types read_core_types(struct machine *machine)
{
	const struct cpulist *online = machine_online(machine);
	struct core_types types = {.type_of = ARENA_NEW(machine->arena, size_t, online->count)};
	struct cpulist hybrid[LENGTH(hybrid_types)];

	for (size_t i = 0; i < LENGTH(hybrid_types); i++)
		hybrid[i] = machine_read_cpus(machine,
		                              arena_format(machine->arena,
		                                           "/sys/bus/event_source/devices/%s/cpus",
		                                           hybrid_types[i].pmu));
	for (size_t i = 0; i < online->count; i++) {
		const char *name = core_type_name(machine, hybrid, online->ids[i]);
		size_t type = 0;

		while (type < types.count && strcmp(types.items[type].name, name))
			type++;
		if (type == types.count)
			ARENA_PUSH(machine->arena, types.items, types.count)->name = name;
		cpulist_add(machine->arena, &types.items[type].cpus, online->ids[i]);
		types.type_of[i] = type;
	}
	if (types.count == 1)
		types.items[0].name = machine_identity(machine)->name;
	return types;
}

struct core_types machine_core_types(struct machine *machine)
{
	if (!machine->core_types) {
		machine->core_types = ARENA_NEW(machine->arena, struct core_types, 1);
		*machine->core_types = read_core_types(machine);
	}
	return *machine->core_types;
}

/* Intel's PMUs tell which type is the fastest; elsewhere the scheduler's capacities do. */
static long speed_of(struct machine *machine, const struct named_cpus *type)
{
	if (!strcmp(type->name, hybrid_types[0].name))
		return LONG_MAX;
	return sys_read_long(0, machine->root, CPU_FOLDER "/cpu%d/cpu_capacity", type->cpus.ids[0]);
}

struct cpulist machine_core_domain(struct machine *machine, char letter)
{
	const struct core_types types = machine_core_types(machine);
	const struct cpulist *all = machine_division(machine, LEVEL_MACHINE)->domains;
	long *speeds = ARENA_NEW(machine->arena, long, types.count), fastest = 0;
	struct cpulist cpus = {0};

	for (size_t i = 0; i < types.count; i++) {
		speeds[i] = speed_of(machine, &types.items[i]);
		fastest = MAX(fastest, speeds[i]);
	}
	for (size_t i = 0; i < all->count; i++) {
		const size_t type =
			types.type_of[cpulist_find(machine_online(machine), all->ids[i])];

		if (letter == (speeds[type] == fastest ? 'P' : 'E'))
			cpulist_add(machine->arena, &cpus, all->ids[i]);
	}
	return cpus.count < all->count ? cpus : (struct cpulist){0};
}

static struct cpulist online_part(struct machine *machine, const struct cpulist *cpus)
{
	return cpulist_within(machine->arena, cpus, machine_online(machine));
}

static struct cache_kind read_cache_kind(struct machine *machine, const char *folder)
{
	const char *type = sys_read(machine->arena, machine->root, "%s/type", folder);
	const long level = sys_read_long(0, machine->root, "%s/level", folder);
	const char *suffix = "";

	if (type && strcmp(type, "Unified"))
		suffix = strcmp(type, "Data") ? "i" : "d";
	return (struct cache_kind){
		.name = arena_format(machine->arena, "L%ld%s", level, suffix),
		.kib = sys_read_long(0, machine->root, "%s/size", folder),
		.line_bytes = sys_read_long(0, machine->root, "%s/coherency_line_size", folder),
		.ways = sys_read_long(0, machine->root, "%s/ways_of_associativity", folder),
	};
}

/* Keeps the kinds sorted by name, and those with the same name in the order found. */
static struct cache_kind *find_or_add_kind(struct arena *arena, struct cache_kinds *kinds,
                                           const struct cache_kind *wanted)
{
	size_t at = 0;

	for (; at < kinds->count && strcmp(kinds->items[at].name, wanted->name) <= 0; at++)
		if (!strcmp(kinds->items[at].name, wanted->name) &&
		    kinds->items[at].kib == wanted->kib)
			return &kinds->items[at];
	(void)ARENA_PUSH(arena, kinds->items, kinds->count);
	memmove(&kinds->items[at + 1], &kinds->items[at], (kinds->count - 1 - at) * sizeof *wanted);
	kinds->items[at] = *wanted;
	return &kinds->items[at];
}

/* A shared cache is listed under each of its CPUs, and counted under the first. */
static void add_cache(struct machine *machine, struct cache_kinds *kinds, int cpu, int index)
{
	const char *folder =
		arena_format(machine->arena, CPU_FOLDER "/cpu%d/cache/index%d", cpu, index);
	struct cpulist sharers = machine_cache_sharers(machine, cpu, index);

	sharers = online_part(machine, &sharers);
	if (!sharers.count)
		cpulist_add(machine->arena, &sharers, cpu);
	if (sharers.ids[0] != cpu)
		return;

	const struct cache_kind found = read_cache_kind(machine, folder);
	struct cache_kind *kind = find_or_add_kind(machine->arena, kinds, &found);

	*ARENA_PUSH(machine->arena, kind->instances, kind->instance_count) = sharers;
}

struct cache_kinds machine_caches(struct machine *machine)
{
	const struct cpulist *online = machine_online(machine);
	struct cache_kinds kinds = {0};

	for (size_t i = 0; i < online->count; i++) {
		const struct cpulist indexes = machine_cache_indexes(machine, online->ids[i]);

		for (size_t j = 0; j < indexes.count; j++)
			add_cache(machine, &kinds, online->ids[i], indexes.ids[j]);
	}
	return kinds;
}

static struct memory_node read_node(struct machine *machine, int id)
{
	char *at = sys_read(machine->arena, machine->root, NODE_FOLDER "/node%d/distance", id);
	const struct cpulist cpus = machine_node_cpus(machine, id);
	struct memory_node node = {.id = id, .cpus = online_part(machine, &cpus)};

	node.kib =
		sys_read_labelled(0, "MemTotal:", machine->root, NODE_FOLDER "/node%d/meminfo", id);
	for (long distance; at && (distance = strtol(at, &at, 10)) > 0;)
		*ARENA_PUSH(machine->arena, node.distances, node.distance_count) = distance;
	return node;
}

struct memory_nodes machine_memory(struct machine *machine)
{
	const struct cpulist ids = machine_numbered(machine, NODE_FOLDER, "node");
	struct memory_nodes nodes = {0};

	for (size_t i = 0; i < ids.count; i++)
		*ARENA_PUSH(machine->arena, nodes.items, nodes.count) =
			read_node(machine, ids.ids[i]);
	return nodes;
}
