/* Holds a machine's PMUs, model tables and vendor lists, and answers queries about them. */
#include "event/catalog.h"

#include <assert.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "event/names.h"
#include "machine/parts.h"

struct listed_name {
	struct named named;
	struct table_entries entries; /* several if it is listed for several types of core */
};

static const struct pmu fallback_pmu = {.name = "cpu", .type = PERF_TYPE_RAW, .kind = PMU_CORE};

static void set_only_core(struct catalog *catalog, const struct pmu *core)
{
	assert(!catalog->cores.count);
	*ARENA_PUSH(catalog->arena, catalog->cores.items, catalog->cores.count) = core;
}

void catalog_use_translator(struct catalog *catalog)
{
	catalog->is_instrumented = true;
	set_only_core(catalog, &translator_pmu);
	catalog->models = ARENA_NEW(catalog->arena, struct model, 1);
}

struct catalog *catalog_instrumented(struct catalog *catalog)
{
	if (!catalog->instrumented) {
		catalog->instrumented = ARENA_NEW(catalog->arena, struct catalog, 1);
		*catalog->instrumented = (struct catalog){.machine = catalog->machine,
		                                          .arena = catalog->arena,
		                                          .tree.machine = catalog->machine};
		catalog_use_translator(catalog->instrumented);
	}
	return catalog->instrumented;
}

const struct pmus *catalog_cores(struct catalog *catalog)
{
	struct pmus *cores = &catalog->cores;

	if (!cores->count) {
		*cores = pmu_find_cores(&catalog->tree);
		if (!cores->count)
			set_only_core(catalog, &fallback_pmu);
		catalog->models = ARENA_NEW(catalog->arena, struct model, cores->count);
	}
	return cores;
}

bool catalog_lacks_pmu(struct catalog *catalog)
{
	return catalog_cores(catalog)->items[0] == &fallback_pmu && !catalog->tree.missing;
}

const struct model *catalog_model(struct catalog *catalog, const struct pmu *core)
{
	size_t i = catalog_cores(catalog)->count - 1;

	while (i && catalog->cores.items[i] != core)
		i--;
	if (!catalog->models[i].names.count)
		catalog->models[i] = model_identify(catalog->machine, catalog->cores.items[i]);
	return &catalog->models[i];
}

/* Keeps the stepping that marks Cascade Lake, and Arm's revision, as formulas differ by them. */
const char *catalog_cpu_model(struct catalog *catalog)
{
	enum { SKYLAKE_X = 0x55, FIRST_CASCADE_LAKE = 5 };
	const struct cpu_identity *cpu = machine_identity(catalog->machine);
	struct arena *arena = catalog->arena;
	struct strings midrs = {0};
	char *word;

	for (size_t i = 0; cpu->midr && i < catalog_cores(catalog)->count; i++)
		strings_add_once(arena, &midrs, "%08x",
		                 core_midr(catalog->machine, catalog->cores.items[i]));
	if (midrs.count)
		return arena_format(arena, "Arm-%s", strings_join(arena, &midrs, "-"));
	if (*cpu->vendor)
		word = arena_format(
			arena, "%s-%u-%X%s", cpu->vendor, cpu->family, cpu->model,
			cpu->model == SKYLAKE_X && cpu->stepping >= FIRST_CASCADE_LAKE ? "-5" : "");
	else
		word = arena_format(arena, "%.200s", cpu->name);
	for (char *at = word; *(at += strspn(at, WORD_LETTERS "-"));)
		*at = '_';
	return word;
}

struct table_entries catalog_entries_anywhere(struct catalog *catalog, const char *name)
{
	const struct model all = model_of_all_tables(catalog->arena);
	struct table_entries entries = {0};

	model_entries(catalog->arena, &all, name, &entries);
	return entries;
}

struct table_entries catalog_listed(struct catalog *catalog, const char *name)
{
	const struct listed_name *found =
		catalog->listed.count ? names_find(&catalog->by_name, folded(catalog->arena, name))
				      : NULL;

	return found ? found->entries : (struct table_entries){0};
}

bool catalog_knows(struct catalog *catalog, const char *name)
{
	return catalog_listed(catalog, name).count || catalog_entries_anywhere(catalog, name).count;
}

void catalog_add_listed(struct catalog *catalog, const struct table_entry *entry)
{
	const char *key = folded(catalog->arena, entry->name);

	if (!catalog->listed.count)
		catalog->by_name = names_make(catalog->arena);

	struct listed_name *found = names_find(&catalog->by_name, key);

	if (!found)
		found = names_add(catalog->arena, &catalog->by_name, key, sizeof *found);
	*ARENA_PUSH(catalog->arena, found->entries.items, found->entries.count) = *entry;
	strings_add(catalog->arena, &catalog->listed, entry->name);
}

static unsigned number_setting(struct catalog *catalog, const struct pmu *pmu, const char *key,
                               unsigned missing)
{
	const char *value = model_setting(catalog->arena, catalog_model(catalog, pmu), key);

	return value ? (unsigned)strtoul(value, NULL, 10) : missing;
}

unsigned catalog_counters(struct catalog *catalog, const struct pmu *pmu)
{
	const char *key = pmu->kind == PMU_CORE ? "counters" : "box-counters";

	return number_setting(catalog, pmu, key, 1);
}

unsigned catalog_counters_taken(struct catalog *catalog, const struct encoding *encoding)
{
	const struct pmu *pmu = encoding->pmu;

	if (pmu->kind != PMU_CORE)
		return pmu->kind == PMU_SHARED;
	if (encoding->type == PERF_TYPE_HW_CACHE)
		return 1;

	const bool generic = encoding->type == PERF_TYPE_HARDWARE;
	const struct format_field *select = generic ? NULL : pmu_field(pmu, "event");
	const uint64_t code =
		select ? field_get(select, encoding->config) : (uint32_t)encoding->config;

	return number_setting(catalog, pmu,
	                      arena_format(catalog->arena, "takes-%s-0x%" PRIx64,
	                                   generic ? "generic" : "event", code),
	                      1);
}

/* Whether every term of the event that takes a core's counter has an encoding for that CPU. */
static bool counts_on(const struct event *event, int cpu)
{
	for (size_t i = 0; i < event->encoding_count; i++) {
		bool found = event->encodings[i].pmu->kind != PMU_CORE;

		for (size_t j = 0; !found && j < event->encoding_count; j++)
			found = event->encodings[j].term == event->encodings[i].term &&
			        cpulist_has(&event->encodings[j].pmu->cpus, cpu);
		if (!found)
			return false;
	}
	return true;
}

const char *catalog_cpus_for(struct catalog *catalog, const struct event *event)
{
	const struct cpulist *online = machine_online(catalog->machine);
	struct cpulist able = {0};

	for (size_t i = 0; i < online->count; i++)
		if (counts_on(event, online->ids[i]))
			cpulist_add(catalog->arena, &able, online->ids[i]);
	for (const char *letter = CORE_DOMAINS; *letter; letter++) {
		const struct cpulist cpus = machine_core_domain(catalog->machine, *letter);

		if (cpus.count && cpulist_within(catalog->arena, &cpus, &able).count == cpus.count)
			return arena_strndup(catalog->arena, letter, 1);
	}
	return cpulist_format(catalog->arena, &able);
}

struct strings catalog_table_names(struct catalog *catalog)
{
	struct table_entries entries = {0};
	struct strings names = {0};

	for (size_t i = 0; i < catalog_cores(catalog)->count; i++)
		model_entries(catalog->arena, catalog_model(catalog, catalog->cores.items[i]), NULL,
		              &entries);
	for (size_t i = 0; i < entries.count; i++)
		strings_add(catalog->arena, &names, entries.items[i].name);
	return names;
}

struct strings catalog_sysfs_names(struct catalog *catalog, bool bare)
{
	const struct pmus pmus = pmu_match(&catalog->tree, "*");
	struct strings names = {0};

	for (size_t i = 0; i < pmus.count; i++) {
		const struct pmu *pmu = pmus.items[i];
		const struct strings aliases = pmu_alias_names(pmu);

		for (size_t j = 0; j < aliases.count; j++)
			strings_add(catalog->arena, &names,
			            bare ? aliases.items[j]
			                 : arena_format(catalog->arena, "%s/%s/",
			                                pmu_family(catalog->arena, pmu),
			                                aliases.items[j]));
	}
	return names;
}
