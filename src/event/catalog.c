/* Holds a machine's PMUs, model tables and vendor lists, and answers queries about them. */
#include "event/catalog.h"

#include <ctype.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "event/names.h"
#include "machine/parts.h"

enum { MAX_SAME_NAME = 16 };

/* A name has several definitions if it is listed for several types of core. */
struct listed_name {
	struct named named;
	struct table_entries entries;
	struct vendor_metrics metrics;
};

static const struct pmu fallback_pmu = {.name = "cpu", .type = PERF_TYPE_RAW, .kind = PMU_CORE};

struct catalog *catalog_make(struct machine *machine, bool is_instrumented)
{
	struct catalog *catalog = ARENA_NEW(machine->arena, struct catalog, 1);

	*catalog = (struct catalog){machine, machine->arena, .tree.machine = machine,
	                            .is_instrumented = is_instrumented};
	return catalog;
}

struct catalog *catalog_instrumented(struct catalog *catalog)
{
	if (!catalog->instrumented)
		catalog->instrumented = catalog_make(catalog->machine, true);
	return catalog->instrumented;
}

const struct pmus *catalog_cores(struct catalog *catalog)
{
	struct pmus *cores = &catalog->cores;

	if (cores->count)
		return cores;
	if (!catalog->is_instrumented)
		*cores = pmu_find_cores(&catalog->tree);
	if (!cores->count)
		*ARENA_PUSH(catalog->arena, cores->items, cores->count) =
			catalog->is_instrumented ? &translator_pmu : &fallback_pmu;
	catalog->models = ARENA_NEW(catalog->arena, struct model, cores->count);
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

char *catalog_setting(struct catalog *catalog, const struct pmu *core, const char *key_format, ...)
{
	va_list args;

	va_start(args, key_format);
	const char *key = arena_vformat(catalog->arena, key_format, args);
	va_end(args);
	return model_setting(catalog->arena, catalog_model(catalog, core), key);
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

static struct listed_name *find_key(const struct catalog *catalog, const char *key)
{
	return catalog->by_name.count ? names_find(&catalog->by_name, key) : NULL;
}

static struct listed_name *add_key(struct catalog *catalog, const char *key)
{
	if (!catalog->by_name.count)
		catalog->by_name = names_make(catalog->arena);
	return names_get(catalog->arena, &catalog->by_name, key, sizeof(struct listed_name));
}

struct table_entries catalog_listed(struct catalog *catalog, const char *name)
{
	const struct listed_name *found =
		catalog->listed.count ? find_key(catalog, folded(catalog->arena, name)) : NULL;

	return found ? found->entries : (struct table_entries){0};
}

bool catalog_knows(struct catalog *catalog, const char *name)
{
	return catalog_listed(catalog, name).count || catalog_entries_anywhere(catalog, name).count;
}

void catalog_add_listed(struct catalog *catalog, const struct table_entry *entry)
{
	struct table_entries *entries =
		&add_key(catalog, folded(catalog->arena, entry->name))->entries;

	*ARENA_PUSH(catalog->arena, entries->items, entries->count) = *entry;
	strings_add(catalog->arena, &catalog->listed, entry->name);
}

/* A metric may differ from an event only by '_' for '.', so those two stay apart. */
static const char *metric_key(struct arena *arena, const char *name)
{
	char *key = arena_strdup(arena, name);

	for (char *letter = key; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	return key;
}

struct vendor_metrics catalog_metrics_named(struct catalog *catalog, const char *name)
{
	const struct listed_name *found = find_key(catalog, metric_key(catalog->arena, name));

	return found ? found->metrics : (struct vendor_metrics){0};
}

struct vendor_metric *catalog_find_metric(struct catalog *catalog, const char *name,
                                          const char *pmu)
{
	const struct vendor_metrics named = catalog_metrics_named(catalog, name);

	for (size_t i = 0; i < named.count; i++)
		if (same_text(named.items[i]->pmu, pmu))
			return named.items[i];
	for (size_t i = 0; i < named.count; i++)
		if (!named.items[i]->pmu || (!pmu && named.count == 1))
			return named.items[i];
	return NULL;
}

int catalog_add_metric(struct catalog *catalog, const struct vendor_metric *metric)
{
	struct arena *arena = catalog->arena;
	struct vendor_metrics *named = &add_key(catalog, metric_key(arena, metric->name))->metrics;

	for (size_t i = 0; i < named->count; i++) {
		struct vendor_metric *other = named->items[i];

		if (strcmp(other->formula, metric->formula) || !same_text(other->pmu, metric->pmu))
			continue;
		for (size_t j = 0; j < metric->groups.count; j++)
			strings_add(arena, &other->groups, metric->groups.items[j]);
		return 0;
	}
	if (catalog->metrics.count == MAX_LISTED_NAMES)
		return FAIL(E2BIG, "%s: more than the limit of %d metrics", metric->origin,
		            MAX_LISTED_NAMES);
	if (named->count == MAX_SAME_NAME)
		return FAIL(E2BIG, "%s: more than %d metrics are named %.80s", metric->origin,
		            MAX_SAME_NAME, metric->name);

	struct vendor_metric *copy = arena_copy(arena, metric, 1, sizeof *metric);

	*ARENA_PUSH(arena, named->items, named->count) = copy;
	*ARENA_PUSH(arena, catalog->metrics.items, catalog->metrics.count) = copy;
	return 0;
}

static unsigned number_or_1(const char *setting)
{
	return setting ? (unsigned)strtoul(setting, NULL, 10) : 1;
}

unsigned catalog_counters(struct catalog *catalog, const struct pmu *pmu)
{
	return number_or_1(
		catalog_setting(catalog, pmu, "%scounters", pmu->kind == PMU_CORE ? "" : "box-"));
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

	return number_or_1(catalog_setting(catalog, pmu, "takes-%s-0x%" PRIx64,
	                                   generic ? "generic" : "event", code));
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
