#include "inspect/topology_json.h"

#include <math.h>

#include "base/json_writer.h"
#include "machine/parts.h"
#include "machine/topology.h"

static void put_cpulist(struct json_writer *json, const char *key, const struct cpulist *cpus)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < cpus->count; i++)
		json_put_number(json, NULL, cpus->ids[i]);
	json_end_array(json);
}

static void put_unless_zero(struct json_writer *json, const char *key, long double number)
{
	json_put_number(json, key, number > 0 ? number : NAN);
}

static void begin_line(struct json_writer *json)
{
	json_begin_object(json, NULL);
	json_one_line(json);
}

static void put_cpus(struct json_writer *json, struct machine *machine)
{
	const struct topology *topology = machine_topology(machine);

	json_begin_array(json, "cpus");
	for (size_t i = 0; i < topology->cpu_count; i++) {
		const struct cpu_place *place = &topology->cpus[i];

		begin_line(json);
		json_put_number(json, "cpu", place->cpu);
		json_put_number(json, "core", place->core);
		json_put_number(json, "socket", place->socket);
		json_put_number(json, "node", place->node < 0 ? NAN : (long double)place->node);
		json_put_number(json, "die", machine_division(machine, LEVEL_DIE)->domain_of[i]);
		json_put_bool(json, "allowed",
		              cpulist_find(machine_allowed(machine), place->cpu) != NO_INDEX);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_core_types(struct json_writer *json, struct machine *machine)
{
	const struct core_types types = machine_core_types(machine);

	json_begin_array(json, "core_types");
	for (size_t i = 0; i < types.count; i++) {
		begin_line(json);
		json_put_string(json, "name", types.items[i].name);
		put_cpulist(json, "cpus", &types.items[i].cpus);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_caches(struct json_writer *json, struct machine *machine)
{
	const struct cache_kinds kinds = machine_caches(machine);

	json_begin_array(json, "caches");
	for (size_t i = 0; i < kinds.count; i++) {
		const struct cache_kind *kind = &kinds.items[i];

		for (size_t j = 0; j < kind->instance_count; j++) {
			begin_line(json);
			json_put_string(json, "name", kind->name);
			put_unless_zero(json, "bytes", 1024.0L * kind->kib);
			put_unless_zero(json, "line_bytes", kind->line_bytes);
			put_unless_zero(json, "ways", kind->ways);
			put_cpulist(json, "cpus", &kind->instances[j]);
			json_end_object(json);
		}
	}
	json_end_array(json);
}

static void put_nodes(struct json_writer *json, struct machine *machine)
{
	const struct memory_nodes nodes = machine_memory(machine);

	json_begin_array(json, "nodes");
	for (size_t i = 0; i < nodes.count; i++) {
		const struct memory_node *node = &nodes.items[i];

		begin_line(json);
		json_put_number(json, "node", node->id);
		put_unless_zero(json, "bytes", 1024.0L * node->kib);
		put_cpulist(json, "cpus", &node->cpus);
		json_begin_array(json, "distances");
		for (size_t j = 0; j < node->distance_count; j++)
			json_put_number(json, NULL, node->distances[j]);
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_domain(struct json_writer *json, const char *name, const struct cpulist *cpus)
{
	begin_line(json);
	json_put_string(json, "name", name);
	put_cpulist(json, "cpus", cpus);
	json_end_object(json);
}

static void put_domains(struct json_writer *json, struct machine *machine)
{
	json_begin_array(json, "domains");
	for (enum level level = 0; LEVEL_LETTERS[level]; level++) {
		const struct division *division = machine_division(machine, level);

		for (size_t i = 0; i < division->count; i++)
			put_domain(json, domain_name(machine->arena, level, i),
			           &division->domains[i]);
	}
	for (const char *letter = CORE_DOMAINS; *letter; letter++) {
		const struct cpulist cpus = machine_core_domain(machine, *letter);

		if (cpus.count)
			put_domain(json, (char[]){*letter, '\0'}, &cpus);
	}
	json_end_array(json);
}

void topology_print_json(struct machine *machine)
{
	struct json_writer json = {.out = stdout};

	json_begin_object(&json, NULL);
	json_put_number(&json, "schema", 1);
	json_put_string(&json, "processor", machine_identity(machine)->name);
	put_unless_zero(&json, "mhz", machine_identity(machine)->mhz);
	put_cpus(&json, machine);
	put_core_types(&json, machine);
	put_caches(&json, machine);
	put_nodes(&json, machine);
	put_domains(&json, machine);
	json_begin_array(&json, "notes");
	if (machine_topology(machine)->guessed)
		json_put_string(&json, NULL, GUESSED_TOPOLOGY);
	json_end_array(&json);
	json_end_object(&json);
}
