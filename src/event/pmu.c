/* Reads PMUs, their format fields and their event aliases from /sys/bus/event_source/devices. */
#include "event/pmu.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "event/names.h"
#include "sys/files.h"

#define DEVICES "/sys/bus/event_source/devices"

struct pmu_folder {
	struct arena *arena;
	const char *root;
	const struct format_field **fields;
	size_t field_count;
	struct strings event_files;
	const char **event_texts; /* of those that have been read; NULL until they are listed */
};

const struct pmu software_pmu = {.name = "software", .type = PERF_TYPE_SOFTWARE};
const struct pmu tracepoint_pmu = {.name = "tracepoint", .type = PERF_TYPE_TRACEPOINT};
const struct pmu breakpoint_pmu = {.name = "breakpoint", .type = PERF_TYPE_BREAKPOINT};
const struct pmu translator_pmu = {
	.name = "translator", .type = UINT32_MAX, .kind = PMU_TRANSLATOR};

static const struct pmu *const fixed_pmus[] = {&software_pmu, &tracepoint_pmu, &breakpoint_pmu};
static const struct format_field config_fields[CONFIG_WORDS] = {
	{"config", 0, UINT64_MAX}, {"config1", 1, UINT64_MAX}, {"config2", 2, UINT64_MAX}};

static char *read_file(const struct pmu *pmu, const char *subfolder, const char *name)
{
	return sys_read(pmu->folder->arena, pmu->folder->root, DEVICES "/%s/%s%s", pmu->name,
	                subfolder, name);
}

static bool read_cpus(struct pmu *pmu, const char *file)
{
	const char *text = read_file(pmu, "", file);

	return text && !cpulist_parse(pmu->folder->arena, text, &pmu->cpus);
}

static bool is_probe(const char *name)
{
	return !strcmp(name, "kprobe") || !strcmp(name, "uprobe");
}

/* Judges by the name alone, to avoid reading a server's dozens of uncore PMUs. */
static bool may_be_core(const char *name)
{
	return !starts_with(name, "uncore_") && !starts_with(name, "amd_") &&
	       !starts_with(name, "cstate_") && !starts_with(name, "power") &&
	       strcmp(name, "msr") && !is_probe(name);
}

static enum pmu_kind read_kind(struct pmu *pmu)
{
	if (is_probe(pmu->name))
		return PMU_SOFTWARE;
	if (!strcmp(pmu->name, "cpu") || !strcmp(pmu->name, "cpum_cf") ||
	    (may_be_core(pmu->name) && read_cpus(pmu, "cpus")))
		return PMU_CORE;
	return read_cpus(pmu, "cpumask") ? PMU_SHARED : PMU_FREE;
}

static const struct pmu *load(struct pmu_tree *tree, const char *name)
{
	struct arena *arena = tree->machine->arena;
	const long type = sys_read_long(-1, tree->machine->root, DEVICES "/%s/type", name);

	if (type < 0 || type > INT32_MAX)
		return NULL;

	struct pmu *pmu = ARENA_NEW(arena, struct pmu, 1);

	pmu->name = arena_strdup(arena, name);
	pmu->type = (uint32_t)type;
	pmu->folder = ARENA_NEW(arena, struct pmu_folder, 1);
	*pmu->folder = (struct pmu_folder){.arena = arena, .root = tree->machine->root};
	pmu->kind = read_kind(pmu);
	return *ARENA_PUSH(arena, tree->loaded.items, tree->loaded.count) = pmu;
}

static const struct strings *pmu_names(struct pmu_tree *tree)
{
	if (!tree->listed) {
		tree->names = sys_list(tree->machine->arena, tree->machine->root, DEVICES);
		tree->missing = errno != 0;
		tree->listed = true;
	}
	return &tree->names;
}

const struct pmu *pmu_find(struct pmu_tree *tree, const char *name)
{
	for (size_t i = 0; i < LENGTH(fixed_pmus); i++)
		if (!strcmp(fixed_pmus[i]->name, name))
			return fixed_pmus[i];
	for (size_t i = 0; i < tree->loaded.count; i++)
		if (!strcmp(tree->loaded.items[i]->name, name))
			return tree->loaded.items[i];
	return load(tree, name);
}

static bool is_box_number(const char *suffix)
{
	return suffix && *suffix == '_' && !suffix[1 + strspn(suffix + 1, "0123456789")];
}

const char *pmu_stem(struct arena *arena, const char *name)
{
	const char *suffix = strrchr(name, '_');

	return is_box_number(suffix) ? arena_strndup(arena, name, (size_t)(suffix - name)) : name;
}

const char *pmu_family(struct arena *arena, const struct pmu *pmu)
{
	return pmu->kind == PMU_SHARED ? pmu_stem(arena, pmu->name) : pmu->name;
}

static bool is_box_of(const char *pattern, const char *name)
{
	const size_t length = strlen(pattern);

	return glob_matches(pattern, name) ||
	       (!strncasecmp(name, pattern, length) && is_box_number(name + length));
}

static void append(struct pmu_tree *tree, struct pmus *list, const struct pmu *pmu)
{
	if (pmu)
		*ARENA_PUSH(tree->machine->arena, list->items, list->count) = pmu;
}

struct pmus pmu_match(struct pmu_tree *tree, const char *pattern)
{
	static const char prefix[] = "uncore_";
	struct pmus found = {0};

	append(tree, &found, pmu_find(tree, pattern));
	if (found.count)
		return found;
	for (size_t i = 0; i < pmu_names(tree)->count; i++) {
		const char *name = tree->names.items[i];

		if (is_box_of(pattern, name) ||
		    (starts_with(name, prefix) && is_box_of(pattern, name + strlen(prefix))))
			append(tree, &found, pmu_find(tree, name));
	}
	return found;
}

static int compare_first_cpus(const void *a, const void *b)
{
	const struct cpulist *x = &(*(const struct pmu *const *)a)->cpus;
	const struct cpulist *y = &(*(const struct pmu *const *)b)->cpus;

	return x->ids[0] - y->ids[0];
}

struct pmus pmu_find_cores(struct pmu_tree *tree)
{
	struct pmus cores = {0};

	append(tree, &cores, pmu_find(tree, "cpu"));
	if (!cores.count && strings_has(pmu_names(tree), "cpum_cf"))
		append(tree, &cores, pmu_find(tree, "cpum_cf"));
	if (cores.count)
		return cores;
	for (size_t i = 0; i < pmu_names(tree)->count; i++) {
		const char *name = tree->names.items[i];
		const struct pmu *pmu = may_be_core(name) ? pmu_find(tree, name) : NULL;

		/* A core type keeps its PMU even if all its CPUs are offline. */
		if (pmu && pmu->kind == PMU_CORE && pmu->cpus.count)
			append(tree, &cores, pmu);
	}
	if (cores.count)
		qsort(cores.items, cores.count, sizeof *cores.items, compare_first_cpus);
	return cores;
}

/* "config:0-7,32-35" */
static bool parse_field(struct arena *arena, char *text, struct format_field *field)
{
	const char *word = strsep(&text, ":");
	struct cpulist bits;

	while (field->word < CONFIG_WORDS && strcmp(config_fields[field->word].name, word))
		field->word++;
	if (field->word == CONFIG_WORDS || !text || cpulist_parse(arena, text, &bits))
		return false;
	for (size_t i = 0; i < bits.count; i++) {
		if (bits.ids[i] > 63)
			return false;
		field->mask |= 1ULL << bits.ids[i];
	}
	return field->mask;
}

const struct format_field *pmu_field(const struct pmu *pmu, const char *name)
{
	struct pmu_folder *folder = pmu->folder;

	for (size_t i = 0; i < CONFIG_WORDS; i++)
		if (!strcmp(config_fields[i].name, name))
			return &config_fields[i];
	if (!folder)
		return NULL;
	for (size_t i = 0; i < folder->field_count; i++)
		if (!strcmp(folder->fields[i]->name, name))
			return folder->fields[i];

	char *text = read_file(pmu, "format/", name);
	struct format_field field = {0};

	if (!text || !parse_field(folder->arena, text, &field))
		return NULL;
	field.name = arena_strdup(folder->arena, name);
	return *ARENA_PUSH(folder->arena, folder->fields, folder->field_count) =
	               arena_copy(folder->arena, &field, 1, sizeof field);
}

uint64_t pmu_user_read_bits(const struct pmu *core)
{
	const struct format_field *field = pmu_field(core, "rdpmc");

	return field && field->word == 1 ? field->mask : 0;
}

struct strings pmu_field_names(const struct pmu *pmu)
{
	if (!pmu->folder)
		return (struct strings){0};
	return sys_list(pmu->folder->arena, pmu->folder->root, DEVICES "/%s/format", pmu->name);
}

int field_set(const struct format_field *field, uint64_t value, uint64_t config[CONFIG_WORDS])
{
	uint64_t bits = 0, rest = value;

	for (uint64_t mask = field->mask; mask; mask &= mask - 1, rest >>= 1)
		bits |= rest & 1 ? mask & -mask : 0;
	if (rest)
		return FAIL(ERANGE,
		            "%#" PRIx64 " is too wide for '%s', which holds at most %#" PRIx64,
		            value, field->name, field_get(field, UINT64_MAX));
	config[field->word] = (config[field->word] & ~field->mask) | bits;
	return 0;
}

uint64_t field_get(const struct format_field *field, uint64_t word)
{
	uint64_t value = 0, bit = 1;

	for (uint64_t mask = field->mask; mask; mask &= mask - 1, bit <<= 1)
		value |= word & mask & -mask ? bit : 0;
	return value;
}

static struct strings event_files(const struct pmu *pmu)
{
	struct pmu_folder *folder = pmu->folder;

	if (!folder)
		return (struct strings){0};
	if (!folder->event_texts) {
		folder->event_files =
			sys_list(folder->arena, folder->root, DEVICES "/%s/events", pmu->name);
		folder->event_texts =
			ARENA_NEW(folder->arena, const char *, folder->event_files.count);
	}
	return folder->event_files;
}

static bool is_alias_attribute(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot && (!strcmp(dot, ".scale") || !strcmp(dot, ".unit") ||
	               !strcmp(dot, ".snapshot") || !strcmp(dot, ".per-pkg"));
}

struct strings pmu_alias_names(const struct pmu *pmu)
{
	const struct strings files = event_files(pmu);
	struct strings names = {0};

	for (size_t i = 0; i < files.count; i++)
		if (!is_alias_attribute(files.items[i]))
			strings_add(pmu->folder->arena, &names, files.items[i]);
	return names;
}

static const char *alias_file(const struct pmu *pmu, const char *name)
{
	const struct strings files = event_files(pmu);

	for (size_t i = 0; i < files.count; i++)
		if (same_name(files.items[i], name) && !is_alias_attribute(files.items[i]))
			return files.items[i];
	return NULL;
}

bool pmu_has_alias(const struct pmu *pmu, const char *name)
{
	return alias_file(pmu, name);
}

/* The text of the alias's file with that suffix, or `missing`. Each file is read once. */
static const char *read_alias_file(const struct pmu *pmu, const char *alias, const char *suffix,
                                   const char *missing)
{
	const struct strings files = event_files(pmu);
	const char **texts = pmu->folder->event_texts;

	for (size_t i = 0; i < files.count; i++) {
		if (!starts_with(files.items[i], alias) ||
		    strcmp(files.items[i] + strlen(alias), suffix))
			continue;
		if (!texts[i])
			texts[i] = read_file(pmu, "events/", files.items[i]);
		return texts[i] ?: missing;
	}
	return missing;
}

bool pmu_alias(const struct pmu *pmu, const char *name, struct sysfs_alias *alias)
{
	const char *file = alias_file(pmu, name);

	if (!file)
		return false;
	alias->terms = read_alias_file(pmu, file, "", NULL);
	alias->unit = read_alias_file(pmu, file, ".unit", "");
	alias->scale = strtod(read_alias_file(pmu, file, ".scale", "1"), NULL);
	alias->is_level = strcmp(read_alias_file(pmu, file, ".snapshot", "0"), "0");
	return alias->terms && isnormal(alias->scale);
}

unsigned pmu_capability(const struct pmu *pmu, const char *name)
{
	const char *text = pmu->folder ? read_file(pmu, "caps/", name) : NULL;

	return text ? (unsigned)strtoul(text, NULL, 0) : 0;
}
