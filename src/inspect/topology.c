/* --topology: a diagram of the cores and tables of caches, nodes and domains, as text or JSON. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json_writer.h"
#include "base/text.h"
#include "inspect/inspect.h"
#include "machine/parts.h"
#include "machine/topology.h"

enum { LINE_WIDTH = 80, KIB_PER_MIB = 1 << 10, KIB_PER_GIB = 1 << 20 };

/* A core in the diagram. Cores with the same label share a line. */
struct drawn_core {
	const char *label;
	const struct cpulist *cpus;
};

struct domains {
	struct named_cpus *items;
	size_t count;
};

static const char *plural(struct arena *arena, size_t count, const char *noun)
{
	return arena_format(arena, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

static const char *size_text(struct arena *arena, long kib)
{
	if (kib <= 0)
		return "-";
	if (kib >= KIB_PER_GIB)
		return arena_format(arena, "%.1f GiB", (double)kib / KIB_PER_GIB);
	if (kib % KIB_PER_MIB == 0 || kib >= 100 * KIB_PER_MIB)
		return arena_format(arena, "%ld MiB", kib / KIB_PER_MIB);
	return arena_format(arena, "%ld KiB", kib);
}

static const char *number_text(struct arena *arena, long number)
{
	return number > 0 ? arena_format(arena, "%ld", number) : "-";
}

static const char *cpus_text(struct arena *arena, const struct cpulist *cpus)
{
	const struct cpulist ascending = cpulist_sorted(arena, cpus);

	return cpus->count ? cpulist_format(arena, &ascending) : "-";
}

static void print_summary(struct machine *machine, const struct core_types *types)
{
	struct arena *arena = machine->arena;
	const struct cpu_identity *identity = machine_identity(machine);
	const struct cpulist *online = machine_online(machine), *allowed = machine_allowed(machine);

	printf("Processor: %s", identity->name);
	if (identity->mhz > 0)
		printf(", %.0f MHz", identity->mhz);
	printf("\nLayout:    %s, %s, %s, %s\n",
	       plural(arena, machine_division(machine, LEVEL_SOCKET)->count, "socket"),
	       plural(arena, machine_division(machine, LEVEL_DIE)->count, "die"),
	       plural(arena, machine_division(machine, LEVEL_CORE)->count, "core"),
	       plural(arena, online->count, "CPU"));
	printf("Online:    %s\n", cpus_text(arena, online));
	if (allowed->count != online->count)
		printf("Allowed:   %s\n", cpus_text(arena, allowed));
	for (size_t i = 0; types->count > 1 && i < types->count; i++)
		printf("Core type: %s: %s\n", types->items[i].name,
		       cpus_text(arena, &types->items[i].cpus));
}

static const char *domain_text(struct machine *machine, enum level level, int cpu)
{
	const int domain = machine_domain_of(machine, level, cpu);

	return domain < 0 ? "-" : domain_name(machine->arena, level, (size_t)domain);
}

/* "S0 D0 C1 M1", and the type of core if there are several. */
static const char *core_label(struct machine *machine, const struct core_types *types, int cpu)
{
	const size_t index = cpulist_find(machine_online(machine), cpu);
	struct strings words = {0};

	for (enum level level = LEVEL_SOCKET; LEVEL_LETTERS[level]; level++)
		strings_add(machine->arena, &words, domain_text(machine, level, cpu));
	if (types->count > 1)
		strings_add(machine->arena, &words, types->items[types->type_of[index]].name);
	return strings_join(machine->arena, &words, " ");
}

static int compare_cores(const void *left, const void *right)
{
	const struct drawn_core *a = left, *b = right;

	return strverscmp(a->label, b->label) ?: COMPARE(a->cpus->ids[0], b->cpus->ids[0]);
}

static const char *core_box(struct arena *arena, const struct cpulist *cpus, int digits)
{
	struct strings ids = {0};

	for (size_t i = 0; i < cpus->count; i++)
		strings_add_format(arena, &ids, "%*d", digits, cpus->ids[i]);
	return arena_format(arena, " [%s]", strings_join(arena, &ids, " "));
}

static void print_diagram(struct machine *machine, const struct core_types *types)
{
	const struct division *cores = machine_division(machine, LEVEL_CORE);
	const struct cpulist *online = machine_online(machine);
	const int digits = snprintf(NULL, 0, "%d", online->ids[online->count - 1]);
	struct drawn_core *drawn = ARENA_NEW(machine->arena, struct drawn_core, cores->count);
	int label_width = 0, column = 0;

	for (size_t i = 0; i < cores->count; i++) {
		drawn[i].cpus = &cores->domains[i];
		drawn[i].label = core_label(machine, types, drawn[i].cpus->ids[0]);
		label_width = MAX(label_width, (int)strlen(drawn[i].label));
	}
	qsort(drawn, cores->count, sizeof *drawn, compare_cores);
	printf("\nCores, each with its CPUs, by Socket, Die, last-level Cache and Memory domain:");
	for (size_t i = 0; i < cores->count; i++) {
		const char *box = core_box(machine->arena, drawn[i].cpus, digits);
		const bool is_first = !i || strcmp(drawn[i].label, drawn[i - 1].label);

		if (is_first || column + (int)strlen(box) > LINE_WIDTH)
			column = printf("\n  %-*s ", label_width, is_first ? drawn[i].label : "");
		column += printf("%s", box);
	}
	putchar('\n');
}

static void print_caches(struct machine *machine)
{
	static const char row[] = "%-6s %10s %6s %5s %5s  %s\n";
	struct arena *arena = machine->arena;
	const struct cache_kinds kinds = machine_caches(machine);

	if (kinds.count) {
		putchar('\n');
		printf(row, "Cache", "Size", "Count", "Line", "Ways", "The first serves CPUs");
	}
	for (size_t i = 0; i < kinds.count; i++) {
		const struct cache_kind *kind = &kinds.items[i];

		printf(row, kind->name, size_text(arena, kind->kib),
		       number_text(arena, (long)kind->instance_count),
		       number_text(arena, kind->line_bytes), number_text(arena, kind->ways),
		       cpus_text(arena, &kind->instances[0]));
	}
}

static void print_nodes(struct machine *machine)
{
	const struct memory_nodes nodes = machine_memory(machine);

	if (nodes.count)
		printf("\n%-6s %10s %6s  %s\n", "Node", "Memory", "Domain", "Distances");
	for (size_t i = 0; i < nodes.count; i++) {
		const struct memory_node *node = &nodes.items[i];
		const char *name = node->cpus.count
		                           ? domain_text(machine, LEVEL_MEMORY, *node->cpus.ids)
		                           : "-";

		printf("%-6d %10s %6s ", node->id, size_text(machine->arena, node->kib), name);
		for (size_t j = 0; j < node->distance_count; j++)
			printf(" %ld", node->distances[j]);
		puts(node->distance_count ? "" : " -");
	}
}

/* Every domain that a CPU expression can name. */
static struct domains list_domains(struct machine *machine)
{
	struct arena *arena = machine->arena;
	struct domains domains = {0};

	for (enum level level = 0; LEVEL_LETTERS[level]; level++) {
		const struct division *division = machine_division(machine, level);

		for (size_t i = 0; i < division->count; i++)
			*ARENA_PUSH(arena, domains.items, domains.count) = (struct named_cpus){
				domain_name(arena, level, i), division->domains[i]};
	}
	for (const char *letter = CORE_DOMAINS; *letter; letter++) {
		const struct cpulist cpus = machine_core_domain(machine, *letter);

		if (cpus.count)
			*ARENA_PUSH(arena, domains.items, domains.count) =
				(struct named_cpus){arena_strndup(arena, letter, 1), cpus};
	}
	return domains;
}

static void print_domains(struct machine *machine)
{
	const struct domains domains = list_domains(machine);

	printf("\nDomain CPUs\n");
	for (size_t i = 0; i < domains.count; i++)
		printf("%-6s %s\n", domains.items[i].name,
		       cpus_text(machine->arena, &domains.items[i].cpus));
}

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
	json_begin_array(json, "cpus");
	for (size_t i = 0; i < machine_online(machine)->count; i++) {
		const int cpu = machine_online(machine)->ids[i];
		const int64_t node = machine_division(machine, LEVEL_MEMORY)->key_of[i];

		begin_line(json);
		json_put_number(json, "cpu", cpu);
		json_put_number(json, "core", machine_domain_of(machine, LEVEL_CORE, cpu));
		json_put_number(json, "socket", machine_domain_of(machine, LEVEL_SOCKET, cpu));
		json_put_number(json, "node", node < 0 ? NAN : (long double)node);
		json_put_number(json, "die", machine_domain_of(machine, LEVEL_DIE, cpu));
		json_put_bool(json, "allowed",
		              cpulist_find(machine_allowed(machine), cpu) != NO_INDEX);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_named_cpus(struct json_writer *json, const char *key,
                           const struct named_cpus *items, size_t count)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < count; i++) {
		begin_line(json);
		json_put_string(json, "name", items[i].name);
		put_cpulist(json, "cpus", &items[i].cpus);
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

static void print_json(struct machine *machine)
{
	const struct core_types types = machine_core_types(machine);
	const struct domains domains = list_domains(machine);
	struct json_writer json = {.out = stdout};

	json_begin_object(&json, NULL);
	json_put_number(&json, "schema", 1);
	json_put_string(&json, "processor", machine_identity(machine)->name);
	put_unless_zero(&json, "mhz", machine_identity(machine)->mhz);
	put_cpus(&json, machine);
	put_named_cpus(&json, "core_types", types.items, types.count);
	put_caches(&json, machine);
	put_nodes(&json, machine);
	put_named_cpus(&json, "domains", domains.items, domains.count);
	json_begin_array(&json, "notes");
	if (machine->topology_is_guessed)
		json_put_string(&json, NULL, GUESSED_TOPOLOGY);
	json_end_array(&json);
	json_end_object(&json);
}

int inspect_topology(struct machine *machine, bool json)
{
	if (json) {
		print_json(machine);
		return 0;
	}

	const struct core_types types = machine_core_types(machine);

	print_summary(machine, &types);
	print_diagram(machine, &types);
	print_caches(machine);
	print_nodes(machine);
	print_domains(machine);
	if (machine->topology_is_guessed)
		printf("\nnote: %s\n", GUESSED_TOPOLOGY);
	return 0;
}
